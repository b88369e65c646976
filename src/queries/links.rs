//! ```sql
//! SELECT src, dst, probability FROM link_predict('people', 'candidate_pairs');
//! SELECT operator, auc FROM link_evaluate('friendships');
//! ```

use rusqlite::types::Value;
use walkvec_engine::analysis::links::{Operator, Pairs};
use walkvec_engine::memory::Buffer;

use walkvec_engine::simd::math::sigmoid;
use walkvec_format::{Keys, Manifest};

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail};
use crate::methods::{ANY_NODES, chosen_trainer};
use crate::model::Prefix;
use crate::options::catalog::{
    DST, DST_PREFIX, GRAPH_SOURCE, HOLDOUT, LONG_WORK, SEED, SRC, SRC_PREFIX, STRICT,
};
use crate::options::{Choice, Opt, Options, Role, choice};
use crate::source::{ColumnChoices, EdgeReading, GraphSource, read_pairs};
use crate::sqlite::value::{check_key_type, key_value, prefixed, real};

const OPERATOR: Choice<Operator> = choice!("operator", Role::Other, [
    "hadamard" => Operator::Hadamard,
    "concat" => Operator::Concat,
    "average" => Operator::Average,
    "l1" => Operator::L1,
    "l2" => Operator::L2,
]);

const PREFIXES: [&Opt; 2] = [&SRC_PREFIX, &DST_PREFIX];

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "link_predict",
        arguments: &["model", "pairs"],
        options: &[
            &[
                &SRC,
                &DST,
                &SRC_PREFIX,
                &DST_PREFIX,
                &STRICT,
                &OPERATOR.option,
                &SEED,
            ],
            LONG_WORK,
        ],
        access: Access::Direct,
        body: Body::Table(&["src", "dst", "probability"], TableBody::Whole(predict)),
    },
    Function {
        name: "link_evaluate",
        arguments: &["edges"],
        options: &[
            GRAPH_SOURCE,
            ANY_NODES[0],
            ANY_NODES[1],
            &[&HOLDOUT],
            LONG_WORK,
        ],
        access: Access::Direct,
        body: Body::Table(&["operator", "auc"], TableBody::Whole(evaluate)),
    },
];

/// The nodes of each side, where the two ends have different prefixes.
fn sides(keys: &Keys, prefixes: [&str; 2]) -> Result<Option<[Buffer<u32>; 2]>> {
    if prefixes[0] == prefixes[1] {
        return Ok(None);
    }
    // The shorter prefix may be the start of the longer.
    let longer = usize::from(prefixes[1].len() > prefixes[0].len());
    let mut sides: [Buffer<u32>; 2] = Default::default();
    for (row, key) in (0..).zip(keys.iter()) {
        let side = if key.to_string().starts_with(prefixes[longer]) {
            longer
        } else {
            1 - longer
        };
        sides[side].push(row)?;
    }
    Ok(sides.iter().all(|side| !side.is_empty()).then_some(sides))
}

/// One column of the pairs that are asked about.
struct End<'a> {
    ids: &'a Keys,
    given_prefix: Option<&'a str>,
    trained_prefix: &'a str,
}

impl End<'_> {
    /// The model's row for each id, which may come with its prefix, or without the one that it was trained with.
    fn rows(&self, manifest: &Manifest, keys: &Keys) -> Result<Buffer<Option<u32>>> {
        check_key_type(self.ids.key_type(), keys.key_type())?;
        Prefix::new(
            self.given_prefix.unwrap_or_default(),
            manifest,
            self.ids.key_type(),
        )
        .check_is_on_some(keys)?;
        let tries = self
            .given_prefix
            .map_or([self.trained_prefix, ""], |given| [given; 2]);
        let mut buffer = Vec::new();
        let row = |id| {
            tries
                .iter()
                .find_map(|prefix| keys.find(prefixed(prefix, id, &mut buffer)))
        };
        Ok(Buffer::collect(
            self.ids
                .iter()
                .map(row)
                .map(|row| row.map(|row| row as u32)),
        )?)
    }
}

fn predict(call: &Call) -> Result<Grid> {
    let model = call.model(0)?;
    let manifest = model.manifest();
    let (options, job) = call.start()?;
    let Some(edges) = job.run(|watch| model.edges(watch))? else {
        bail!(
            "a {} model has no edges to learn from",
            manifest.identity.method
        )
    };
    let table = model.embeddings(&job)?;
    let asked = read_pairs(&job, call.text(1)?, &ColumnChoices::new(&options))?;
    let trained = Options::of_model(&PREFIXES, manifest)?;
    let trained_prefixes = PREFIXES.map(|option| trained.text(option).unwrap_or_default());
    let rows_of = |ids: &Keys, end: usize| {
        End {
            ids,
            given_prefix: options.text(PREFIXES[end]),
            trained_prefix: trained_prefixes[end],
        }
        .rows(manifest, &table.keys)
    };

    let probabilities = job.run(|watch| {
        let sources = rows_of(&asked.left, 0)?;
        let targets = rows_of(&asked.right, 1)?;
        let in_model =
            |&[src, dst]: &[u32; 2]| Some([sources[src as usize]?, targets[dst as usize]?]);
        let questions = Buffer::collect(asked.pairs.iter().filter_map(in_model))?;
        let mut probabilities = Buffer::with_capacity(asked.pairs.len())?;
        let pairs = Pairs {
            edges: &edges,
            sides: sides(&table.keys, trained_prefixes)?,
        };
        let logits = pairs.predict(
            &table.vectors,
            options.choice(&OPERATOR),
            &questions,
            options.integer(&SEED),
            watch,
        )?;
        let mut logits = logits.iter().copied();
        probabilities.extend(
            asked
                .pairs
                .iter()
                .map(|pair| in_model(pair).and_then(|_| logits.next()).map(sigmoid)),
        )?;
        Ok(probabilities)
    })?;
    Ok(Grid::new(
        probabilities.len(),
        move |row, column| match column {
            0 => key_value(&asked.left, asked.pairs[row][0] as usize),
            1 => key_value(&asked.right, asked.pairs[row][1] as usize),
            _ => probabilities[row].map_or(Value::Null, real),
        },
    ))
}

fn evaluate(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let method = chosen_trainer(&mut options)?;
    let reading = EdgeReading::new(&mut options)?;
    let source = call.read::<GraphSource>(&job, &[call.text(0)?], reading.clone())?;
    job.run(|watch| {
        let pairs = Pairs {
            edges: &source.edges,
            sides: sides(
                &source.keys,
                reading.prefixes.each_ref().map(String::as_str),
            )?,
        };
        let trial = pairs.hold_out(
            options.real(&HOLDOUT),
            options.integer(&SEED),
            &*method,
            watch,
        )?;
        let row = |name: &str, auc: f64| [Value::Text(name.into()), real(auc)];
        let mut rows = Vec::new();
        for &(name, operator) in OPERATOR.meanings {
            rows.push(row(name, trial.operator_auc(operator, watch)?));
        }
        rows.push(row(
            "common_neighbours",
            trial.common_neighbours_auc(watch)?,
        ));
        Ok(Grid::of(rows))
    })
}
