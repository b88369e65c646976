//! Black-box tests through SQL, with the real library loaded.

mod analysis;
mod attached;
mod completion;
mod database;
mod documents;
mod features;
mod fuzz;
mod graphs;
mod import;
mod knowledge;
mod links;
mod mistakes;
mod nearest;
mod node_methods;
mod nodes;
mod options;
mod plans;
mod refresh;
mod safety;
mod sides;
mod sources;
mod store;
