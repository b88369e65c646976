//! N-Triples. An IRI loses its brackets. A literal is its text, with its type and language in columns of their own.

use std::io::BufRead;

use oxrdf::Term;
use oxttl::NTriplesParser;
use rusqlite::types::Value;

use super::input::Input;
use super::records::at_line;
use super::table::{NewTable, Type};
use crate::Result;

pub fn read(input: &Input, table: &mut NewTable) -> Result<()> {
    table.create(
        &["head", "relation", "tail", "datatype", "language"].map(|name| (name, Type::Text)),
    )?;
    // A triple is a line. Parsing each alone gives an error the number of its own line, and not of the next.
    for (line, number) in input.open()?.lines().zip(1..) {
        let line = line.map_err(|cause| at_line(number, cause))?;
        for triple in NTriplesParser::new().for_slice(line.trim_start_matches('\u{feff}')) {
            let triple = triple.map_err(|cause| at_line(number, cause.message()))?;
            let (datatype, language) = match &triple.object {
                Term::Literal(literal) => (
                    Some(literal.datatype().as_str().to_owned()),
                    literal.language().map(str::to_owned),
                ),
                _ => (None, None),
            };
            let names = [
                triple.subject.into(),
                triple.predicate.into(),
                triple.object,
            ]
            .map(text_of);
            table.insert(
                names
                    .map(Value::Text)
                    .into_iter()
                    .chain([datatype.into(), language.into()]),
            )?;
        }
    }
    Ok(())
}

fn text_of(term: Term) -> String {
    match term {
        Term::NamedNode(iri) => iri.into_string(),
        Term::Literal(literal) => literal.value().to_owned(),
        blank => blank.to_string(),
    }
}
