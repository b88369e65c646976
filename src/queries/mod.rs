//! The SQL functions that make no model, one file for each family.

mod anon_walks;
mod classify;
mod completion;
mod drift;
mod graph_stats;
mod kg_evaluate;
mod kg_explain;
mod kg_facts;
mod links;
mod lookup;
mod nearest;
mod plot;
mod ranking;
mod store;
mod structure;
mod subject;
mod vectors;
mod walks;

use crate::adapter::Function;

pub fn functions() -> impl Iterator<Item = &'static Function> {
    [
        graph_stats::FUNCTIONS,
        walks::FUNCTIONS,
        kg_facts::FUNCTIONS,
        kg_explain::FUNCTIONS,
        kg_evaluate::FUNCTIONS,
        completion::FUNCTIONS,
        anon_walks::FUNCTIONS,
        lookup::FUNCTIONS,
        nearest::FUNCTIONS,
        classify::FUNCTIONS,
        structure::FUNCTIONS,
        links::backtest::FUNCTIONS,
        links::edges::FUNCTIONS,
        links::predict::FUNCTIONS,
        links::suggest::FUNCTIONS,
        plot::FUNCTIONS,
        drift::FUNCTIONS,
        store::FUNCTIONS,
        vectors::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}
