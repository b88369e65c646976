//! The parts of a model that `kg_train` adds to its vectors: writing them, and reading them back.

use walkvec_engine::Watch;
use walkvec_engine::completion::{Rules, Weights};
use walkvec_engine::memory::{Buffer, check_room};
use walkvec_format::{Contents, Model, Part};

use super::lazy::claim_for_reading;
use crate::error::{Error, Result, error};

const PATH_COLUMNS: [&str; 6] = [
    "relation_row",
    "step1",
    "step2",
    "step3",
    "support",
    "cases",
];
const CONSTANT_COLUMNS: [&str; 6] = [
    "if_row",
    "if_step",
    "then_step",
    "then_row",
    "support",
    "cases",
];

pub struct Completion {
    pub rules: Rules,
    pub weights: Weights,
}

fn damaged() -> Error {
    error!("the model is damaged: its rules or its blend are missing or out of range")
}

impl Completion {
    pub fn tables(&self) -> Result<[(Part, Contents<'static>); 3]> {
        check_room(size_of_val(&self.rules.constants[..]))?;
        Ok([
            (
                Part::PATH_RULES,
                Contents::integers(PATH_COLUMNS, bytemuck::cast_slice(&self.rules.paths)),
            ),
            (
                Part::CONSTANT_RULES,
                Contents::integers(
                    CONSTANT_COLUMNS,
                    bytemuck::cast_slice(&self.rules.constants),
                ),
            ),
            (
                Part::BLEND,
                Contents::numbers(self.weights.numbers().map(f64::from)),
            ),
        ])
    }

    /// Absent if the model has no rules.
    pub(super) fn read(model: &Model, relations: usize, watch: &Watch) -> Result<Option<Self>> {
        const ANY: usize = i32::MAX as usize;
        let entities = model.manifest().keys;
        let steps = 2 * relations;
        let rows = |part: Part, names, limits| -> Result<Option<Buffer<[u32; 6]>>> {
            let reading = claim_for_reading(model, &part)?;
            let rows = model.integers(&part, names, limits, &|| watch.is_cancelled())?;
            drop(reading);
            Ok(rows.map(Buffer::from))
        };
        let Some(paths) = rows(
            Part::PATH_RULES,
            PATH_COLUMNS,
            [relations, steps + 1, steps + 1, steps + 1, ANY, ANY],
        )?
        else {
            return Ok(None);
        };
        let constants = rows(
            Part::CONSTANT_RULES,
            CONSTANT_COLUMNS,
            [entities, steps, steps, entities, ANY, ANY],
        )?;
        let rules = Rules::new(paths.cast(), constants.ok_or_else(damaged)?.cast())?;
        Ok(Some(Self {
            rules,
            weights: read_weights(model, relations, watch)?,
        }))
    }
}

pub fn read_weights(model: &Model, relations: usize, watch: &Watch) -> Result<Weights> {
    let numbers = model.numbers(&Part::BLEND, Weights::count(relations), &|| {
        watch.is_cancelled()
    })?;
    let numbers: Vec<f32> = numbers
        .ok_or_else(damaged)?
        .iter()
        .map(|&number| number as f32)
        .collect();
    Weights::from_numbers(&numbers).ok_or_else(damaged)
}
