//! Whether an edge's two columns hold one kind of id or two. User 1 and film 1 must not become one node.

use walkvec_engine::graph::Edges;
use walkvec_engine::graph::sides::look_unrelated;
use walkvec_engine::memory::Buffer;

use super::meaning::{DST, SRC, bare, telling_words};
use super::reading::EdgeReading;
use super::scan::Source;
use super::scanned::Space;
use crate::error::{Result, bail, quoted};
use crate::runtime::Job;
use crate::sqlite::tokens::quote_text;
use crate::sqlite::{Host, Origin, Query};

/// A reason to think that the columns hold two kinds, which their values must then bear out.
pub struct Doubt {
    names: [String; 2],
    /// The different tables that their foreign keys refer to. Without those, it is the names that differ.
    tables: Option<[String; 2]>,
}

impl Doubt {
    /// There is none where the options have said what the columns hold.
    pub fn about(
        host: &Host,
        source: &Source,
        columns: [usize; 2],
        reading: &EdgeReading,
    ) -> Result<Option<Self>> {
        if !reading.columns.strict || reading.sides_are_known {
            return Ok(None);
        }
        let names = columns.map(|column| source.names[column].clone());
        let [src, dst] = columns.map(|column| {
            source
                .origin(column)
                .map_or(Ok(None), |origin| referenced_table(host, &origin))
        });
        Ok(match src?.zip(dst?) {
            Some((src, dst)) => (!src.eq_ignore_ascii_case(&dst)).then_some(Self {
                names,
                tables: Some([src, dst]),
            }),
            None => name_two_things(&names).then_some(Self {
                names,
                tables: None,
            }),
        })
    }

    /// `nodes` holds the two ends of each row.
    pub fn check(&self, job: &Job, nodes: &Space) -> Result<()> {
        let ends: &[[u32; 2]] = nodes.rows.as_chunks().0;
        let evidence = match &self.tables {
            Some([src, dst]) if overlap(nodes.keys.len(), ends) => {
                format!("refer to the tables {} and {}", quoted(src), quoted(dst))
            }
            None if meet_by_chance(job, nodes.keys.len(), ends)? => {
                "are equal in a row about as often as chance predicts".into()
            }
            _ => return Ok(()),
        };
        bail!(
            "the columns {} and {} {evidence}, so they seem to hold two kinds of id, and equal ones would be one node; \
             give `sides: 2` to keep them apart, or `sides: 1` if they are one kind",
            quoted(&self.names[0]),
            quoted(&self.names[1])
        )
    }
}

/// The table that a column's foreign key refers to.
fn referenced_table(host: &Host, origin: &Origin) -> Result<Option<String>> {
    let sql = format!(
        "SELECT \"table\" FROM pragma_foreign_key_list({}, {}) GROUP BY id HAVING count(*) = 1 AND \"from\" = {} COLLATE NOCASE",
        quote_text(&origin.table),
        quote_text(&origin.schema),
        quote_text(&origin.column)
    );
    let mut keys = Query::prepare(host, &sql)?;
    Ok(keys.step()?.then(|| keys.text(0)))
}

/// Whether each name is of a thing, and not the same: `userId` and `movieId`, but not `user1` and `user2`,
/// `src` and `dst`, `a` and `b`, or expressions.
fn name_two_things(names: &[String; 2]) -> bool {
    let things = |name: &String| {
        let mut words = telling_words(name);
        let is_plain = bare(name)
            .chars()
            .all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | ' '));
        let is_an_end = |word: &str| SRC.words().chain(DST.words()).any(|end| end == word);
        words.retain(|word| {
            is_plain
                && word.len() > 1
                && !is_an_end(word)
                && !["column", "left", "right"].contains(&&**word)
        });
        words
    };
    let [src, dst] = names.each_ref().map(things);
    !src.is_empty() && !dst.is_empty() && src.iter().all(|word| !dst.contains(word))
}

fn overlap(nodes: usize, ends: &[[u32; 2]]) -> bool {
    let mut is_src = vec![false; nodes];
    ends.iter()
        .for_each(|&[src, _]| is_src[src as usize] = true);
    ends.iter().any(|&[_, dst]| is_src[dst as usize])
}

fn meet_by_chance(job: &Job, nodes: usize, ends: &[[u32; 2]]) -> Result<bool> {
    // Most graphs of one kind are spared the copy.
    if ends.iter().all(|[src, dst]| src != dst) {
        return Ok(false);
    }
    job.run(|watch| {
        let edges = Edges::canonical(
            nodes,
            true,
            Buffer::collect(ends.iter().copied())?,
            None,
            watch,
        )?;
        Ok(look_unrelated(&edges, watch)?)
    })
}
