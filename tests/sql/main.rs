//! Black-box tests through SQL, with the real library loaded.

mod analysis;
mod database;
mod documents;
mod fuzz;
mod graphs;
mod knowledge;
mod nearest;
mod nodes;
mod options;
mod refresh;
mod safety;
mod sources;
mod store;
