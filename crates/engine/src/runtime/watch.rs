//! How long work learns that it should stop, and says how far it has come.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::{Error, Result};

/// Shared between the workers and the thread that waits for them.
#[derive(Debug, Default)]
pub struct Watch {
    cancelled: AtomicBool,
    progress: AtomicU32,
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

    /// Records the share of the work that is done, from 0 to 1.
    pub fn report(&self, share: f32) {
        self.progress.store(share.to_bits(), Relaxed);
    }

    pub fn progress(&self) -> f32 {
        f32::from_bits(self.progress.load(Relaxed))
    }
}
