//! The options, and the groups in which functions take them. A choice is declared beside the enum that it gives.

use super::declaration::Kind::{self, KeySet, Text, TextOrFalse};
use super::declaration::Opt;
use super::declaration::Role::{Column, Other, Result};

const fn integer(min: u64, max: u64, default: Option<u64>) -> Kind {
    Kind::Integer { min, max, default }
}

const fn real(min: f64, max: f64, default: Option<f64>) -> Kind {
    Kind::Real { min, max, default }
}

const OFF: Kind = Kind::Flag {
    default: Some(false),
};
const UNSET: Kind = Kind::Flag { default: None };

macro_rules! options {
    ($($constant:ident = $name:literal, $kind:expr, $role:expr;)*) => {
        $(pub const $constant: Opt = Opt { name: $name, kind: $kind, role: $role };)*
    };
}

options! {
    SRC = "src", Text, Column;
    DST = "dst", Text, Column;
    WEIGHT = "weight", TextOrFalse("a column's name"), Column;
    GRAPH = "graph", TextOrFalse("a column's name"), Column;
    TIME = "time", TextOrFalse("a column's name"), Column;
    HEAD = "head", Text, Column;
    RELATION = "relation", Text, Column;
    TAIL = "tail", Text, Column;
    KEY = "key", Text, Column;
    LABEL = "label", Text, Column;
    EMBEDDING = "embedding", Text, Column;
    GROUP = "group", Text, Column;
    NODE = "node", Text, Column;
    FEATURES = "features", TextOrFalse("a source"), Column;
    FEATURE = "feature", Text, Column;
    VALUE = "value", Text, Column;
    TEXT = "text", Kind::Names, Column;
    SIDES = "sides", integer(1, 2, None), Column;
    STRICT = "strict", Kind::Flag { default: Some(true) }, Column;
    DIRECTED = "directed", OFF, Result;
    SRC_PREFIX = "src_prefix", Text, Result;
    DST_PREFIX = "dst_prefix", Text, Result;
    HEAD_PREFIX = "head_prefix", Text, Result;
    TAIL_PREFIX = "tail_prefix", Text, Result;

    WALKS = "walks", integer(1, 1_000_000, Some(10)), Result;
    LENGTH = "length", integer(1, 100_000, Some(80)), Result;
    P = "p", real(1e-6, 1e6, Some(1.0)), Result;
    Q = "q", real(1e-6, 1e6, Some(1.0)), Result;
    SEED = "seed", integer(0, i64::MAX as u64, Some(0)), Result;
    START = "start", KeySet, Other;

    DIM = "dim", integer(1, 16_384, Some(128)), Result;
    HOPS = "hops", integer(1, 16, None), Result;
    WINDOW = "window", integer(1, 250, Some(10)), Result;
    NEGATIVES = "negatives", integer(1, 16_384, Some(5)), Result;
    EPOCHS = "epochs", integer(1, 100_000, Some(1)), Result;
    LEARNING_RATE = "learning_rate", real(1e-6, 100.0, None), Result;

    MARGIN = "margin", real(0.0, 1000.0, None), Result;
    TEMPERATURE = "temperature", real(0.0, 100.0, None), Result;
    REGULARIZATION = "regularization", real(0.0, 10.0, None), Result;
    NORM = "norm", integer(1, 2, Some(1)), Result;
    VALID = "valid", real(0.0, 0.5, Some(0.1)), Other;
    TEST = "test", real(0.0, 0.5, Some(0.1)), Other;
    VALID_SOURCE = "valid", TextOrFalse("a source"), Column;
    SEEN = "seen", OFF, Other;
    MEMBERS = "members", Text, Other;
    FILTER = "filter", Text, Other;
    BY_RELATION = "by_relation", OFF, Other;

    PATTERN_LENGTH = "length", integer(1, walkvec_engine::methods::anonymous::MAX_LENGTH as u64, Some(7)), Result;
    EXACT = "exact", UNSET, Result;
    EPSILON = "epsilon", real(1e-6, 2.0, Some(0.1)), Result;
    DELTA = "delta", real(1e-100, 1.0, Some(0.01)), Result;
    SAMPLES = "samples", integer(1, walkvec_engine::methods::anonymous::MAX_SAMPLES, None), Result;

    K = "k", integer(1, u32::MAX as u64, Some(10)), Other;
    AMONG = "among", KeySet, Other;
    EXCEPT = "except", KeySet, Other;
    PREFIX = "prefix", Text, Other;
    EXCLUDE_KNOWN = "exclude_known", UNSET, Other;
    EXCLUDE_SELF = "exclude_self", UNSET, Other;

    BALANCED = "balanced", OFF, Other;
    TRAIN_FRACTION = "train_fraction", real(0.001, 0.999, Some(0.5)), Other;
    SPLITS = "splits", integer(1, 1000, Some(5)), Other;
    HOLDOUT = "holdout", real(0.001, 0.999, Some(0.5)), Other;
    FOLDS = "folds", integer(2, 100, Some(5)), Other;
    LABELS = "labels", Text, Other;
    TITLE = "title", Text, Other;

    NAME = "name", Text, Other;
    KEEP = "keep", integer(1, u32::MAX as u64, None), Other;
    BASE = "base", Text, Other;
    FREEZE = "freeze", OFF, Result;

    THREADS = "threads", integer(1, 1024, None), Other;
    TIMEOUT = "timeout", real(1e-6, 1e9, None), Other;
    MAX_MEMORY = "max_memory", integer(1, 1 << 60, None), Other;
    PROGRESS = "progress", UNSET, Other;
}

pub const GRAPH_SOURCE: &[&Opt] = &[
    &SRC,
    &DST,
    &WEIGHT,
    &GRAPH,
    &DIRECTED,
    &SRC_PREFIX,
    &DST_PREFIX,
    &SIDES,
    &STRICT,
];
pub const TRIPLE_SOURCE: &[&Opt] = &[&HEAD, &RELATION, &TAIL, &HEAD_PREFIX, &TAIL_PREFIX, &STRICT];
pub const SELECTION: &[&Opt] = &[&AMONG, &PREFIX];
pub const LONG_WORK: &[&Opt] = &[&THREADS, &TIMEOUT, &MAX_MEMORY, &PROGRESS];
