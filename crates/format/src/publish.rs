//! Adding, naming and removing models.

use std::fs;

use crate::error::{During, proceed};
use crate::names::{HISTORY, History, NAMES, Names, unless_damaged};
use crate::staging::{LEFTOVER, Lock, remove_leftover, sync_folder};
use crate::{Cancelled, Draft, Error, ModelId, Result, Store, check_name, names};

impl Store {
    /// Whether the model is there with every byte right. One of a later format is an error, so that
    /// nothing takes it for damaged and replaces it.
    pub fn is_intact(&self, id: &ModelId, cancelled: Cancelled) -> Result<bool> {
        match self.open(id).and_then(|model| model.verify(cancelled)) {
            Ok(()) => Ok(true),
            Err(Error::UnknownModel { .. } | Error::Damaged { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Adds a model and moves `name` to it. An intact model of the same id is kept; a damaged one
    /// is replaced.
    pub fn publish(
        &self,
        draft: Draft,
        name: Option<&str>,
        cancelled: Cancelled,
    ) -> Result<ModelId> {
        name.map_or(Ok(()), check_name)?;
        let staging = self.stage(cancelled)?;
        let staged = staging.path("model");
        let id = draft.write(self, &staged, cancelled)?;

        let lock = self.lock(cancelled)?;
        if !self.is_intact(&id, cancelled)? {
            let folder = self.folder(&id);
            if self.contains(&id) {
                fs::rename(&folder, staging.path("damaged")).during("replace", &folder)?;
            }
            fs::rename(&staged, &folder).during("publish", &folder)?;
            sync_folder(self.root())?;
        }
        name.map_or(Ok(()), |name| self.move_name(&lock, name, &id))?;
        Ok(id)
    }

    /// Points `name` at a stored model.
    pub fn set_name(&self, name: &str, id: &ModelId, cancelled: Cancelled) -> Result<()> {
        check_name(name)?;
        let lock = self.lock_and_sweep(cancelled)?;
        if self.contains(id) {
            self.move_name(&lock, name, id)
        } else {
            Err(self.unknown(id.as_str()))
        }
    }

    fn move_name(&self, lock: &Lock, name: &str, id: &ModelId) -> Result<()> {
        let mut names = self.names()?;
        match names.insert(name.to_owned(), id.clone()) {
            Some(before) if before == *id => return Ok(()),
            Some(before) => {
                let mut history: History = names::read(self.root(), HISTORY)?;
                let losers = history.entry(name.to_owned()).or_default();
                losers.retain(|loser| *loser != before && loser != id);
                losers.push(before);
                self.replace_file(lock, HISTORY, &names::to_bytes(&history))?;
            }
            None => (),
        }
        self.replace_file(lock, NAMES, &names::to_bytes(&names))
    }

    /// Of the models that have had `name` and have no other, removes all but the latest `keep`. The one
    /// that has it now always stays.
    pub fn prune(&self, name: &str, keep: usize, cancelled: Cancelled) -> Result<()> {
        let lock = self.lock_and_sweep(cancelled)?;
        let names = self.names()?;
        let name_count = |id: &ModelId| names.values().filter(|&named| named == id).count();
        let current_counts = names
            .get(name)
            .is_some_and(|current| name_count(current) == 1);
        let mut history: History = names::read(self.root(), HISTORY)?;
        let losers = history.remove(name).unwrap_or_default();
        let nameless = losers
            .iter()
            .rev()
            .filter(|id| name_count(id) == 0 && self.contains(id));
        for id in nameless.skip(keep.saturating_sub(current_counts.into())) {
            proceed(cancelled)?;
            self.remove_locked(&lock, id)?;
        }
        Ok(())
    }

    /// Removes a model, intact or not, with its names, exports and derived files.
    pub fn remove(&self, id: &ModelId, cancelled: Cancelled) -> Result<()> {
        self.remove_locked(&self.lock_and_sweep(cancelled)?, id)
    }

    fn remove_locked(&self, lock: &Lock, id: &ModelId) -> Result<()> {
        // The files go before the names, whose rewriting needs room that a full disk lacks.
        let was_stored = self.contains(id);
        if was_stored {
            let folder = self.folder(id);
            let trash = self.root().join(format!("{LEFTOVER}{id}"));
            fs::rename(&folder, &trash).during("drop", &folder)?;
            sync_folder(self.root())?;
            remove_leftover(&trash);
        }
        self.remove_derived(id);
        self.forget_recipes(lock, id)?;
        let was_named = self.forget_names(lock, id)?;
        if was_stored || was_named {
            Ok(())
        } else {
            Err(self.unknown(id.as_str()))
        }
    }

    /// Takes the id out of both files of names, and says whether it had a name.
    fn forget_names(&self, lock: &Lock, id: &ModelId) -> Result<bool> {
        let mut history: History = unless_damaged(names::read(self.root(), HISTORY))?;
        if history.values().flatten().any(|loser| loser == id) {
            history
                .values_mut()
                .for_each(|losers| losers.retain(|loser| loser != id));
            history.retain(|_, losers| !losers.is_empty());
            self.replace_file(lock, HISTORY, &names::to_bytes(&history))?;
        }
        let mut names: Names = unless_damaged(self.names())?;
        let was_named = names.extract_if(.., |_, named| named == id).count() > 0;
        if was_named {
            self.replace_file(lock, NAMES, &names::to_bytes(&names))?;
        }
        Ok(was_named)
    }
}
