//! What a source's columns can hold, and the names that tell which is which.

use crate::options::{Opt, catalog};

/// Something that a column of a source can hold.
pub struct Meaning {
    pub option: &'static Opt,
    /// A column with one of these names holds it, wherever it stands.
    pub usual_names: &'static [&'static str],
    /// With the usual names, the words that suggest it as part of a name.
    pub hints: &'static [&'static str],
    pub content: Content,
}

/// The kind of values in a column, which decides what is odd among them.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Ids that become a model's keys.
    Id,
    /// The same, or literal values, as a triple's tail may be.
    IdOrLiteral,
    /// Ids to be looked for in a model.
    Reference,
    /// The names of classes or relations.
    Name,
    /// Anything at all, such as the words of a vocabulary.
    Other,
}

pub const SRC: Meaning = Meaning {
    option: &catalog::SRC,
    usual_names: &["src", "source", "from"],
    hints: &["start", "origin"],
    content: Content::Id,
};
pub const DST: Meaning = Meaning {
    option: &catalog::DST,
    usual_names: &["dst", "target", "to"],
    hints: &["end", "dest", "destination"],
    content: Content::Id,
};
pub const ASKED_SRC: Meaning = Meaning {
    content: Content::Reference,
    ..SRC
};
pub const ASKED_DST: Meaning = Meaning {
    content: Content::Reference,
    ..DST
};
pub const WEIGHT: Meaning = Meaning {
    option: &catalog::WEIGHT,
    usual_names: &["weight"],
    hints: &[],
    content: Content::Other,
};
/// Only its option names it, since it changes what is held out.
pub const TIME: Meaning = Meaning {
    option: &catalog::TIME,
    usual_names: &[],
    hints: &[],
    content: Content::Other,
};
pub const GRAPH: Meaning = Meaning {
    option: &catalog::GRAPH,
    usual_names: &["graph", "graph_id"],
    hints: &[],
    content: Content::Id,
};

pub const HEAD: Meaning = Meaning {
    option: &catalog::HEAD,
    usual_names: &["head", "subject"],
    hints: &["h", "s", "subj", "src", "source", "from", "start"],
    content: Content::Id,
};
pub const RELATION: Meaning = Meaning {
    option: &catalog::RELATION,
    usual_names: &["relation", "predicate"],
    hints: &[
        "r",
        "p",
        "rel",
        "relationship",
        "pred",
        "property",
        "type",
        "label",
        "edge",
        "link",
    ],
    content: Content::Name,
};
pub const TAIL: Meaning = Meaning {
    option: &catalog::TAIL,
    usual_names: &["tail", "object"],
    hints: &[
        "t",
        "o",
        "obj",
        "dst",
        "target",
        "to",
        "end",
        "dest",
        "destination",
    ],
    content: Content::IdOrLiteral,
};
pub const ASKED_HEAD: Meaning = Meaning {
    content: Content::Reference,
    ..HEAD
};
pub const ASKED_TAIL: Meaning = Meaning {
    content: Content::Other,
    ..TAIL
};

pub const KEY: Meaning = Meaning {
    option: &catalog::KEY,
    usual_names: &["key"],
    hints: &["id", "node"],
    content: Content::Reference,
};
pub const LABEL: Meaning = Meaning {
    option: &catalog::LABEL,
    usual_names: &["label"],
    hints: &["class", "category", "tag", "community", "cluster"],
    content: Content::Name,
};
pub const VECTOR_KEY: Meaning = Meaning {
    content: Content::Other,
    ..KEY
};
pub const EMBEDDING: Meaning = Meaning {
    option: &catalog::EMBEDDING,
    usual_names: &["embedding", "vector"],
    hints: &[],
    content: Content::Other,
};

pub const GROUP: Meaning = Meaning {
    option: &catalog::GROUP,
    usual_names: &["graph", "graph_id", "group", "group_id"],
    hints: &["team", "community", "cluster"],
    content: Content::Id,
};
pub const NODE: Meaning = Meaning {
    option: &catalog::NODE,
    usual_names: &["node", "node_id"],
    hints: &["member", "user"],
    content: Content::Reference,
};

pub const FEATURED_NODE: Meaning = Meaning {
    hints: &["id", "key"],
    content: Content::Id,
    ..NODE
};
pub const FEATURE: Meaning = Meaning {
    option: &catalog::FEATURE,
    usual_names: &["feature"],
    hints: &[],
    content: Content::Other,
};
pub const VALUE: Meaning = Meaning {
    option: &catalog::VALUE,
    usual_names: &["value"],
    hints: &[],
    content: Content::Other,
};

impl Meaning {
    pub fn has_usual_name(&self, name: &str) -> bool {
        self.usual_names.iter().any(|usual| same_name(name, usual))
    }

    /// Every word that stands for it.
    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.usual_names.iter().chain(self.hints).copied()
    }

    pub fn is_suggested_by(&self, name: &str) -> bool {
        telling_words(name)
            .iter()
            .any(|word| self.words().any(|own| own == word))
    }
}

/// A name without the outer spaces, quotes and byte-order mark that an import can leave on it.
pub fn bare(name: &str) -> &str {
    name.trim_matches(|letter: char| {
        letter.is_whitespace() || letter == '\u{feff}' || letter == '"'
    })
}

pub fn same_name(a: &str, b: &str) -> bool {
    bare(a).to_lowercase() == bare(b).to_lowercase()
}

/// The words of a column's name in lower case, less those that only say that it holds ids, unless
/// it has no others: `FromNodeId` gives `from`.
pub fn telling_words(name: &str) -> Vec<String> {
    const FILLERS: [&str; 9] = [
        "id", "key", "idx", "no", "code", "name", "uri", "node", "entity",
    ];
    let mut spaced = String::new();
    let mut follows_small_letter = false;
    for letter in name.chars() {
        if follows_small_letter && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        follows_small_letter = letter.is_lowercase();
    }
    let words = spaced.split_whitespace().map(str::to_lowercase);
    let (fillers, telling): (Vec<_>, Vec<_>) =
        words.partition(|word| FILLERS.contains(&word.as_str()));
    if telling.is_empty() { fillers } else { telling }
}
