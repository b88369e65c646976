//! How long work learns that it should stop, and says how far it has come.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::{Error, Result};

/// Shared between the workers and the thread that waits for them.
#[derive(Debug, Default)]
pub struct Watch {
    cancelled: AtomicBool,
    progress: AtomicU32,
    /// The share of all the work that came before the current stage, and the share that comes after it.
    before: AtomicU32,
    after: AtomicU32,
}

fn load(share: &AtomicU32) -> f32 {
    f32::from_bits(share.load(Relaxed))
}

impl Watch {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    /// Records the share of the current stage that is done, from 0 to 1.
    pub fn report(&self, share: f32) {
        self.progress.store(self.overall(share).to_bits(), Relaxed);
    }

    /// Runs `work`, whose reports stand for this span of the current stage.
    pub fn stage<T>(&self, span: std::ops::Range<f32>, work: impl FnOnce() -> T) -> T {
        let start = self.overall(span.start);
        let end = self.overall(span.end);
        let outer_before = self.before.swap(start.to_bits(), Relaxed);
        let outer_after = self.after.swap((1.0 - end).to_bits(), Relaxed);
        let result = work();
        self.report(1.0);
        self.before.store(outer_before, Relaxed);
        self.after.store(outer_after, Relaxed);
        result
    }

    fn overall(&self, share: f32) -> f32 {
        let before = load(&self.before);
        before + share * (1.0 - before - load(&self.after))
    }

    pub fn progress(&self) -> f32 {
        load(&self.progress)
    }
}
