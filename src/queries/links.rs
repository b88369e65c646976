//! ```sql
//! SELECT src, dst, probability FROM link_predict('people', 'candidate_pairs');
//! SELECT operator, auc FROM link_evaluate('friendships');
//! ```

use rusqlite::types::Value;
use walkvec_engine::analysis::links::{self, Operator, Pairs};
use walkvec_engine::matrix::Matrix;
use walkvec_engine::simd::math::sigmoid;
use walkvec_format::Keys;

use super::nodes::{skipgram_options, train_bytes};
use crate::call::Call;
use crate::error::{Result, bail};
use crate::options::catalog::*;
use crate::selection::Prefix;
use crate::source::{prefixes, read_graph, read_pairs, settle_prefixes};
use crate::sqlite::{Access, Body, Function, Grid, TableBody};
use crate::value::{check_key_type, key_value, prefixed, real};

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "link_predict",
        arguments: &["model", "pairs"],
        options: &[&[&SRC, &DST, &SRC_PREFIX, &DST_PREFIX, &STRICT, &OPERATOR, &SEED], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["src", "dst", "probability"], TableBody::Whole(predict)),
    },
    Function {
        name: "link_evaluate",
        arguments: &["edges"],
        options: &[GRAPH_SOURCE, WALKING, SKIP_GRAM, &[&HOLDOUT], LONG_WORK],
        access: Access::Direct,
        body: Body::Table(&["operator", "auc"], TableBody::Whole(evaluate)),
    },
];

/// The nodes of each side, where the two ends have different prefixes.
fn sides(keys: &Keys, prefixes: [&str; 2]) -> Option<[Vec<u32>; 2]> {
    if prefixes[0] == prefixes[1] {
        return None;
    }
    let longer = usize::from(prefixes[1].len() > prefixes[0].len());
    let (with_longer, others) =
        (0..keys.len() as u32).partition(|&row| keys.get(row as usize).to_string().starts_with(prefixes[longer]));
    let sides: [Vec<u32>; 2] = if longer == 0 { [with_longer, others] } else { [others, with_longer] };
    sides.iter().all(|side| !side.is_empty()).then_some(sides)
}

fn predict(call: &Call) -> Result<Grid> {
    let (model, (options, job)) = (call.model(0)?, call.start()?);
    let Some(edges) = model.edges(&job)? else {
        bail!("a {} model has no edges to learn from", model.manifest().identity.method)
    };
    let (table, asked) = (model.embeddings(&job)?, read_pairs(&job, call.text(1)?, &options)?);
    let trained_with = [&SRC_PREFIX, &DST_PREFIX].map(|option| {
        model.manifest().identity.options.get(option.name).and_then(|prefix| prefix.as_str()).unwrap_or_default()
    });
    for (ids, option) in [(&asked.left, &SRC_PREFIX), (&asked.right, &DST_PREFIX)] {
        check_key_type(ids.key_type(), table.keys.key_type())?;
        Prefix::new(options.text(option).unwrap_or_default(), model.manifest(), ids.key_type())
            .check_is_on_some(&table.keys)?;
    }
    // An id may come with its prefix, or without the one that the model was trained with.
    let rows_of = |ids: &Keys, end: usize| -> Vec<Option<u32>> {
        let (tries, mut buffer) = (
            options.text([&SRC_PREFIX, &DST_PREFIX][end]).map_or([trained_with[end], ""], |given| [given; 2]),
            Vec::new(),
        );
        ids.iter()
            .map(|id| {
                tries.iter().find_map(|prefix| table.keys.find(prefixed(prefix, id, &mut buffer))).map(|row| row as u32)
            })
            .collect()
    };
    let (sources, targets) = (rows_of(&asked.left, 0), rows_of(&asked.right, 1));
    let in_model = |&[src, dst]: &[u32; 2]| Some([sources[src as usize]?, targets[dst as usize]?]);

    let (operator, seed) = (options.choice(&OPERATOR, &Operator::ALL), options.integer(&SEED));
    job.need(links::bytes(edges.ends.len(), table.vectors.dim()) + 40 * asked.pairs.len() as u64, "fitting")?;
    let probabilities: Vec<Option<f32>> = job.run(|watch| {
        let questions: Vec<_> = asked.pairs.iter().filter_map(in_model).collect();
        let mut logits = Pairs { edges: &edges, sides: sides(&table.keys, trained_with) }
            .predict(&table.vectors, operator, &questions, seed, watch)?
            .into_iter();
        Ok(asked.pairs.iter().map(|pair| in_model(pair).and_then(|_| logits.next()).map(sigmoid)).collect())
    })?;
    Ok(Grid::new(probabilities.len(), move |row, column| match column {
        0 => key_value(&asked.left, asked.pairs[row][0] as usize),
        1 => key_value(&asked.right, asked.pairs[row][1] as usize),
        _ => probabilities[row].map_or(Value::Null, real),
    }))
}

fn evaluate(call: &Call) -> Result<Grid> {
    let (mut options, job) = call.start()?;
    let settings = skipgram_options(&mut options)?;
    settle_prefixes(&mut options)?;
    let source = read_graph(&job, call.text(0)?, &options)?;
    job.need(
        train_bytes(&source, &settings)
            + Matrix::bytes(source.edges.nodes, settings.dim)
            + 3 * source.edges.bytes()
            + links::bytes(source.edges.ends.len(), settings.dim),
        "evaluating",
    )?;
    let (share, prefixes) = (options.real(&HOLDOUT), prefixes(&options));
    let aucs = job.run(|watch| {
        Ok(Pairs { edges: &source.edges, sides: sides(&source.keys, prefixes) }.evaluate(share, &settings, watch)?)
    })?;
    let names = OPERATOR.choices().iter().chain(&["common_neighbours"]);
    Ok(Grid::of(names.zip(aucs).map(|(&name, auc)| [Value::Text(name.into()), real(auc)]).collect()))
}
