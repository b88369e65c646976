//! ```sql
//! SELECT key, label, probability FROM model_classify('people', 'known_roles') WHERE rank = 1;
//! SELECT micro_f1, macro_f1, auc FROM model_evaluate('people', 'known_roles');
//! ```

use rusqlite::types::Value;
use walkvec_engine::analysis::classify::{self, Protocol};
use walkvec_engine::memory::Buffer;

use super::subject::{Labelled, Subject};
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::options::catalog::{
    BALANCED, K, KEY, LABEL, LONG_WORK, PREFIX, SEED, SELECTION, SPLITS, STRICT, TRAIN_FRACTION,
};
use crate::sqlite::value::{count, key_value, real};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_classify",
        arguments: &["model", "labels"],
        options: &[
            &[&KEY, &LABEL, &STRICT, &K, &BALANCED],
            SELECTION,
            LONG_WORK,
        ],
        access: Access::Direct,
        body: Body::Table(
            &["key", "label", "probability", "rank"],
            TableBody::Whole(classify),
        ),
    },
    Function {
        name: "model_evaluate",
        arguments: &["model", "labels"],
        options: &[
            &[
                &KEY,
                &LABEL,
                &STRICT,
                &TRAIN_FRACTION,
                &SPLITS,
                &BALANCED,
                &SEED,
                &PREFIX,
            ],
            LONG_WORK,
        ],
        access: Access::Direct,
        body: Body::Table(
            &["micro_f1", "macro_f1", "auc", "labelled", "skipped"],
            TableBody::Whole(evaluate),
        ),
    },
];

const MAX_CLASSES: usize = 10_000;

/// Labels that a classifier can learn from.
fn read_classes(subject: &Subject, source: &str) -> Result<Labelled> {
    let labelled = subject.labels(source)?;
    match labelled.names.len() {
        1 => bail!(
            "every labelled key has the label {}; label some keys that are not, since a NULL label \
             means unlabelled",
            labelled.names.get(0)
        ),
        classes if classes > MAX_CLASSES => bail!(
            "there are {classes} different labels, and the limit is {MAX_CLASSES}; \
             the columns are (key, label), in that order"
        ),
        _ => Ok(labelled),
    }
}

fn classify(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let Labelled { labels, names, .. } = read_classes(&subject, call.text(1)?)?;
    let Subject {
        job,
        options,
        selection,
        vectors,
        ..
    } = subject;
    let unlabelled = (0..selection.len())
        .map(|at| selection.row(at))
        .filter(|row| labels.rows.binary_search(row).is_err());
    let rows = job.here(|| Ok(Buffer::collect(unlabelled)?))?;
    let k = options.size(&K).min(names.len());
    let balanced = options.flag(&BALANCED);
    let guesses = job.run(|watch| {
        Ok(classify::classify(
            &vectors, &labels, &rows, k, balanced, watch,
        )?)
    })?;
    Ok(Grid::new(guesses.len(), move |at, column| {
        let (class, probability) = guesses[at];
        match column {
            0 => selection.key(rows[at / k]),
            1 => key_value(&names, class as usize),
            2 => real(probability),
            _ => count(at % k + 1),
        }
    }))
}

fn evaluate(call: &Call) -> Result<Grid> {
    let subject = Subject::of(call)?;
    let Labelled {
        labels, skipped, ..
    } = read_classes(&subject, call.text(1)?)?;
    let Subject {
        job,
        options,
        vectors,
        ..
    } = subject;
    let protocol = Protocol {
        train_fraction: options.real(&TRAIN_FRACTION),
        splits: options.integer(&SPLITS),
        balanced: options.flag(&BALANCED),
        seed: options.integer(&SEED),
    };
    let scores = job.run(|watch| Ok(classify::evaluate(&vectors, &labels, protocol, watch)?))?;
    Ok(Grid::of(vec![[
        real(scores.micro_f1),
        real(scores.macro_f1),
        scores.auc.map_or(Value::Null, real),
        count(labels.rows.len()),
        count(skipped),
    ]]))
}
