//! Keeps a database's own definitions from calling a function that writes or reads a source.
//!
//! SQLite's DIRECTONLY flag covers views and triggers. It misses CHECK constraints, generated columns and
//! indexes that were read before the library was loaded, and the SQL that a virtual table makes of its
//! arguments. A function is not told what called it, so it refuses whenever one of those could have.

use super::tokens::{Token, quote_name, quote_text, tokens};
use super::{Host, Query};
use crate::error::{Result, bail, quoted};

/// Which statements can make a definition call a function.
#[derive(Debug, PartialEq)]
enum Reach {
    None,
    /// Constraints and indexes are computed by writes, and by the PRAGMAs that check them.
    AllButQueries,
    All,
}

fn reach(definition: &str, function: &str) -> Reach {
    // What comes before the first bracket names the table or index itself.
    let body: Vec<Token> = tokens(definition)
        .skip_while(|&token| token != Token::Mark('('))
        .collect();
    let is_call = |&[before, name, after]: &[Token; 3]| {
        name.is(function) && after == Token::Mark('(') && !before.is("references")
    };
    if !body.array_windows().any(is_call) {
        Reach::None
    } else if body.iter().any(|token| token.is("as")) {
        // It may have a generated column.
        Reach::All
    } else {
        Reach::AllButQueries
    }
}

fn reach_of_virtual_table(definition: &str, function: &str) -> Reach {
    let arguments = definition.split_once('(').unwrap_or_default().1;
    if arguments.to_ascii_lowercase().contains(function) {
        Reach::All
    } else {
        Reach::None
    }
}

impl Host {
    /// Fails if a definition may be what is calling `function`.
    pub fn check_caller_is_no_schema(&self, function: &str) -> Result<()> {
        for schema in self.schemas()? {
            let sql = format!(
                "SELECT name, sql FROM {}.sqlite_master WHERE instr(lower(sql), {})",
                quote_name(&schema),
                quote_text(function)
            );
            let mut mentions = Query::prepare(self, &sql)?;
            while mentions.step()? {
                let definition = mentions.text(1);
                // SQLite goes by the definition, whatever the row's type says.
                let kind = tokens(&definition).find(|token| {
                    ["table", "index", "virtual", "view", "trigger"]
                        .iter()
                        .any(|kind| token.is(kind))
                });
                let reach = match kind {
                    Some(kind) if kind.is("view") || kind.is("trigger") => Reach::None,
                    Some(kind) if kind.is("virtual") => {
                        reach_of_virtual_table(&definition, function)
                    }
                    _ => reach(&definition, function),
                };
                if reach == Reach::All || reach == Reach::AllButQueries && !self.runs_only_queries()
                {
                    bail!(
                        "only top-level SQL may call this function, and the definition of {} could; remove that call",
                        quoted(&mentions.text(0))
                    );
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_however_it_is_spelled_and_a_mention_is_none() {
        for call in [
            "f(1)",
            "F /* ' */ (1)",
            "\"f\"(1)",
            "[f] -- (\n(1)",
            "`f`\t(1)",
            "'it''s' || \u{feff}f(1)",
            "/*/ ' */ f(1)",
        ] {
            assert_eq!(
                reach(&format!("CREATE TABLE t(x CHECK ({call}))"), "f"),
                Reach::AllButQueries,
                "{call}"
            );
        }
        assert_eq!(reach("CREATE TABLE t(x, y AS (f(x)))", "f"), Reach::All);
        assert_eq!(
            reach(
                "CREATE TABLE f(f DEFAULT 'f(1)', f_log REFERENCES f(f) CHECK (of(f))) -- f(1)",
                "f"
            ),
            Reach::None
        );
    }
}
