//! Completing a knowledge graph by vectors, rules and the frequency of answers, in one ranking.

mod completer;
mod constant_rules;
mod evidence;
mod explain;
mod frequencies;
mod path_rules;
mod path_search;
mod rules;
mod step;
mod teach;
mod train;
mod votes;
mod weights;

pub use completer::Completer;
pub use constant_rules::ConstantRule;
pub use explain::{Reason, Term, explain};
pub use frequencies::Frequencies;
pub use path_rules::PathRule;
pub use rules::Rules;
pub use step::{Question, Step};
pub use train::{CompletionModel, CompletionTrainer, Inherited, ScorerKind};
pub use weights::Weights;
