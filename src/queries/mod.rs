//! The SQL functions, one file for each family.

mod analysis;
mod completion;
mod drift;
mod graphs;
mod knowledge;
mod links;
mod lookup;
mod nearest;
mod nodes;
mod plot;
mod store;
mod subgraphs;
mod vectors;
mod walks;

use crate::sqlite::Function;

pub fn all() -> impl Iterator<Item = &'static Function> {
    [
        nodes::FUNCTIONS,
        walks::FUNCTIONS,
        knowledge::FUNCTIONS,
        completion::FUNCTIONS,
        graphs::FUNCTIONS,
        subgraphs::FUNCTIONS,
        lookup::FUNCTIONS,
        nearest::FUNCTIONS,
        analysis::FUNCTIONS,
        links::FUNCTIONS,
        plot::FUNCTIONS,
        drift::FUNCTIONS,
        store::FUNCTIONS,
        vectors::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

#[cfg(test)]
mod tests;
