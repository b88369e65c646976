//! ```sql
//! SELECT key, score FROM link_suggest('shop', 42, '{k: 5, among: "in_stock"}');
//! SELECT query, key FROM link_suggest_each('shop', 'active_users');
//! SELECT key FROM link_suggest_new('shop', '[7, 8]');
//! SELECT path, share FROM link_explain('shop', 42, 7);
//! ```

use std::sync::Arc;

use rusqlite::types::{Value, ValueRef};
use walkvec_engine::links::{Basket, Filter, Recommender, explain};
use walkvec_engine::memory::{Buffer, Claim};
use walkvec_engine::search::Hit;
use walkvec_format::Keys;

use super::asking::recommender;
use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail, quoted};
use crate::model::{LinkIndex, LoadedModel, Prefix, rows_in_set, rows_of_set};
use crate::options::catalog::{AMONG, EXCEPT, EXCLUDE_KNOWN, K, LONG_WORK, PREFIX, SELECTION};
use crate::options::{Opt, Options};
use crate::queries::ranking::{RANKED, SMALL_SCAN};
use crate::runtime::{CountedKeys, Job, Limits};
use crate::sqlite::value::{count, json_of, key_value, real};

const OPTIONS: &[&[&Opt]] = &[&[&K, &EXCEPT, &EXCLUDE_KNOWN], SELECTION, LONG_WORK];
const SRC: usize = 0;
const DST: usize = 1;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "link_suggest",
        arguments: &["model", "key"],
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(RANKED, TableBody::PerRow(suggest)),
    },
    Function {
        name: "link_suggest_new",
        arguments: &["model", "keys"],
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(RANKED, TableBody::PerRow(suggest_new)),
    },
    Function {
        name: "link_suggest_each",
        arguments: &["model", "keys"],
        options: OPTIONS,
        access: Access::Lookup,
        body: Body::Table(
            &["query", "key", "score", "rank"],
            TableBody::Whole(suggest_each),
        ),
    },
    Function {
        name: "link_explain",
        arguments: &["model", "src", "dst"],
        options: &[&[&K], LONG_WORK],
        access: Access::Lookup,
        body: Body::Table(&["path", "share", "rank"], TableBody::PerRow(reasons)),
    },
];

/// What the calls of one function in a statement share.
struct Shared {
    model: Arc<LoadedModel>,
    options: Options,
    limits: Limits,
}

/// One call.
struct Asking<'a> {
    call: &'a Call<'a>,
    job: Job<'a>,
    shared: Arc<Shared>,
}

/// The nodes of one side that the options allow, and how they are shown.
struct Answers {
    keys: Arc<CountedKeys>,
    prefix: Prefix,
    /// The whole side, if absent.
    nodes: Option<Buffer<u32>>,
}

impl Answers {
    /// A column of [`RANKED`].
    fn cell(&self, hit: Hit, place: usize, column: usize) -> Value {
        match column {
            0 => self.prefix.strip(self.keys.get(hit.row as usize)),
            1 => real(hit.score),
            _ => count(place + 1),
        }
    }
}

impl<'a> Asking<'a> {
    fn new(call: &'a Call<'a>) -> Result<Self> {
        let shared = call.once(&[call.arguments[0], call.raw_options()], || {
            let model = call.model(0)?;
            let (options, job) = call.start()?;
            Ok(Shared {
                model,
                options,
                limits: job.limits(),
            })
        })?;
        Ok(Self {
            call,
            job: call.job_within(shared.limits.clone()),
            shared,
        })
    }

    fn index(&self) -> Result<&LinkIndex> {
        self.shared.model.link_index(&self.job)
    }

    fn keys(&self) -> Result<&Arc<CountedKeys>> {
        Ok(&self.shared.model.embeddings(&self.job)?.keys)
    }

    /// The node of an argument, which is a bare id of this `end`, or a whole key.
    fn node(&self, argument: usize, end: usize) -> Result<Option<u32>> {
        let keys = self.keys()?;
        let prefix = &self.index()?.prefixes[end];
        Ok(self
            .call
            .key(argument, keys.key_type())?
            .and_then(|id| prefix.find(keys, id)))
    }

    /// As [`Self::node`], for the key set in the second argument.
    fn nodes(&self, end: usize) -> Result<Buffer<u32>> {
        let keys = self.keys()?;
        let prefix = &self.index()?.prefixes[end];
        let set = self.call.text(1)?.into();
        rows_of_set(&self.job, "keys", &set, keys.key_type(), |id| {
            prefix.find(keys, id)
        })
    }

    fn answers(&self, are_targets: bool) -> Result<Arc<Answers>> {
        let key = [
            self.call.arguments[0],
            self.call.raw_options(),
            ValueRef::Integer(are_targets.into()),
        ];
        self.call.once(&key, || {
            let keys = self.keys()?;
            let prefix = match self.shared.options.text(&PREFIX) {
                Some(given) => Prefix::new(given, self.shared.model.manifest(), keys.key_type()),
                None => self.index()?.prefixes[usize::from(are_targets)].clone(),
            };
            Ok(Answers {
                nodes: self.allowed(keys, &prefix, are_targets)?,
                keys: Arc::clone(keys),
                prefix,
            })
        })
    }

    fn allowed(
        &self,
        keys: &Keys,
        prefix: &Prefix,
        are_targets: bool,
    ) -> Result<Option<Buffer<u32>>> {
        let options = &self.shared.options;
        let network = &self.index()?.network;
        let is_candidate = |&node: &u32| {
            network.is_target(node) == are_targets && prefix.is_on(keys.get(node as usize))
        };
        let candidates = || (0..keys.len() as u32).filter(is_candidate);
        if [&AMONG, &EXCEPT, &PREFIX]
            .iter()
            .all(|option| options.given(option).is_none())
        {
            return Ok(None);
        }
        if candidates().next().is_none() {
            bail!(
                "no key that could be suggested starts with the prefix {}",
                quoted(prefix.text())
            );
        }
        let set = |option: &Opt| {
            let read = |set| rows_in_set(&self.job, option.name, set, keys, prefix.text());
            options.given(option).map(read).transpose()
        };
        let mut nodes = match set(&AMONG)? {
            Some(nodes) => nodes,
            None => self.job.here(|| Ok(Buffer::collect(candidates())?))?,
        };
        let barred = set(&EXCEPT)?.unwrap_or_default();
        nodes.retain(|node| is_candidate(node) && barred.binary_search(node).is_err());
        Ok(Some(nodes))
    }

    fn recommender<'s>(&'s self, answers: &'s Answers) -> Result<(Recommender<'s>, Filter<'s>)> {
        let options = &self.shared.options;
        let filter = Filter {
            among: answers.nodes.as_deref(),
            excludes_known: options.given_flag(&EXCLUDE_KNOWN).unwrap_or(true),
            k: options.size(&K),
        };
        let searched = filter.among.map_or(answers.keys.len(), <[u32]>::len);
        Ok((
            recommender(&self.shared.model, &self.job, searched)?,
            filter,
        ))
    }

    fn suggest_one(&self, basket: Basket) -> Result<Grid> {
        let answers = self.answers(basket.wants_targets)?;
        let (recommender, filter) = self.recommender(&answers)?;
        // The host counts instructions, and would let a join of many questions run on.
        self.job.host.poll()?;
        let hits = if recommender.work(&basket, filter) < SMALL_SCAN {
            self.job
                .here(|| Ok(recommender.suggest_here(&basket, filter)?))?
        } else {
            self.job.run(|watch| {
                Ok(recommender
                    .suggest(1, |_| basket.clone(), filter, |_, hits| hits, watch)?
                    .remove(0))
            })?
        };
        Ok(Grid::new(hits.len(), move |place, column| {
            answers.cell(hits[place], place, column)
        }))
    }

    /// The `askers` all want the side of `answers`.
    fn suggest_many(
        &self,
        askers: &[u32],
        answers: &Answers,
        rows: &mut Buffer<Suggestion>,
    ) -> Result<()> {
        let (recommender, filter) = self.recommender(answers)?;
        self.job.run(|watch| {
            let each = filter.k.min(answers.keys.len()) * size_of::<Hit>() + size_of::<Vec<Hit>>();
            let _lists = Claim::new(askers.len().saturating_mul(each))?;
            let basket = |at: usize| Basket::of(recommender.network, askers[at]);
            for (&asker, hits) in askers.iter().zip(recommender.suggest(
                askers.len(),
                basket,
                filter,
                |_, hits| hits,
                watch,
            )?) {
                rows.extend(hits.into_iter().enumerate().map(|(place, hit)| Suggestion {
                    asker,
                    place: place as u32,
                    hit,
                }))?;
            }
            Ok(())
        })
    }
}

fn suggest(call: &Call) -> Result<Grid> {
    let asking = Asking::new(call)?;
    let Some(asker) = asking.node(1, SRC)? else {
        return Ok(Grid::empty());
    };
    asking.suggest_one(Basket::of(&asking.index()?.network, asker))
}

fn suggest_new(call: &Call) -> Result<Grid> {
    let asking = Asking::new(call)?;
    let network = &asking.index()?.network;
    if call.arguments[1] == ValueRef::Null {
        return Ok(Grid::empty());
    }
    let nodes = asking.nodes(DST)?;
    if nodes
        .iter()
        .any(|&node| network.is_target(node) != network.is_target(nodes[0]))
    {
        bail!("the keys are of both sides, and a newcomer links to one");
    }
    asking.suggest_one(Basket::of_newcomer(network, &nodes))
}

#[derive(Clone, Copy)]
struct Suggestion {
    asker: u32,
    place: u32,
    hit: Hit,
}

fn suggest_each(call: &Call) -> Result<Grid> {
    let asking = Asking::new(call)?;
    let index = asking.index()?;
    if call.arguments[1] == ValueRef::Null {
        return Ok(Grid::empty());
    }
    let askers = asking.nodes(SRC)?;
    let mut rows = Buffer::default();
    // For each side that asks: where its rows end, the prefix that its ids lack, and its answers.
    let mut sides = Vec::new();
    for wants_targets in [true, false] {
        let own: Vec<u32> = askers
            .iter()
            .copied()
            .filter(|&node| index.network.wants_targets(node) == wants_targets)
            .collect();
        if !own.is_empty() {
            let answers = asking.answers(wants_targets)?;
            asking.suggest_many(&own, &answers, &mut rows)?;
            sides.push((
                rows.len(),
                wants_targets.then(|| index.prefixes[SRC].clone()),
                answers,
            ));
        }
    }
    Ok(Grid::new(rows.len(), move |row, column| {
        let Suggestion { asker, place, hit } = rows[row];
        let (_, bare, answers) = sides
            .iter()
            .find(|side| row < side.0)
            .expect("each row is of a side");

        match (column, bare) {
            (0, Some(prefix)) => prefix.strip(answers.keys.get(asker as usize)),
            (0, _) => key_value(&answers.keys, asker as usize),
            _ => answers.cell(hit, place as usize, column - 1),
        }
    }))
}

fn reasons(call: &Call) -> Result<Grid> {
    let asking = Asking::new(call)?;
    let index = asking.index()?;
    let keys = asking.keys()?;
    let Some(src) = asking.node(1, SRC)? else {
        return Ok(Grid::empty());
    };
    let Some(dst) = asking.node(2, usize::from(index.network.wants_targets(src)))? else {
        return Ok(Grid::empty());
    };
    let k = asking.shared.options.size(&K);
    let reasons = asking
        .job
        .run(|watch| Ok(explain(&index.network, [src, dst], k, watch)?))?;

    let id = |&node: &u32| {
        let prefix = &index.prefixes[usize::from(index.network.is_target(node))];
        json_of(prefix.strip(keys.get(node as usize)))
    };
    let rows = reasons.iter().enumerate().map(|(place, reason)| {
        let path: serde_json::Value = reason.path.iter().map(id).collect();
        [
            Value::Text(path.to_string()),
            real(reason.share),
            count(place + 1),
        ]
    });
    Ok(Grid::of(rows.collect()))
}
