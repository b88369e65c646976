//! `recipes.json`: how each name came by its model, where that is not how the manifest's writer did.
//!
//! Two tables with other columns can hold one graph, and so give one model. A refresh by name must
//! read the source as that name's own training did.

use std::collections::BTreeMap;

use crate::names::{self, could_be_id, unless_damaged};
use crate::staging::Lock;
use crate::{Cancelled, Manifest, ModelId, Recipe, Result, Store};

const RECIPES: &str = "recipes.json";
/// Stands for the name of a call that gave none.
const NAMELESS: &str = "";

type Recipes = BTreeMap<ModelId, BTreeMap<String, Recipe>>;

impl Store {
    /// The recipe of the name `reference`; or if that is an id, every recipe that gave the model, the first one first.
    pub fn recipes(&self, manifest: &Manifest, reference: &str) -> Result<Vec<Recipe>> {
        let mut by_name = names::read::<Recipes>(self.root(), RECIPES)?
            .remove(&manifest.id)
            .unwrap_or_default();
        let first = manifest.recipe.clone();
        if could_be_id(reference) {
            return Ok([first].into_iter().chain(by_name.into_values()).collect());
        }
        Ok(vec![by_name.remove(reference).unwrap_or(first)])
    }

    /// Notes that a call with this name and recipe gave a stored model. It writes only what is news.
    pub fn record_recipe(
        &self,
        id: &ModelId,
        name: Option<&str>,
        recipe: &Recipe,
        cancelled: Cancelled,
    ) -> Result<()> {
        let name = name.unwrap_or(NAMELESS);
        if self.recipes(&self.manifest(id)?, name)?[0] == *recipe {
            return Ok(());
        }
        let lock = self.lock_and_sweep(cancelled)?;
        if !self.contains(id) {
            return Err(self.unknown(id.as_str()));
        }
        let mut all: Recipes = names::read(self.root(), RECIPES)?;
        all.entry(id.clone())
            .or_default()
            .insert(name.to_owned(), recipe.clone());
        self.replace_file(&lock, RECIPES, &names::to_bytes(&all))
    }

    pub(crate) fn forget_recipes(&self, lock: &Lock, id: &ModelId) -> Result<()> {
        let mut all: Recipes = unless_damaged(names::read(self.root(), RECIPES))?;
        match all.remove(id) {
            Some(_) => self.replace_file(lock, RECIPES, &names::to_bytes(&all)),
            None => Ok(()),
        }
    }
}
