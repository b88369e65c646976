//! The memory that one call may take.
//!
//! A budget belongs to threads, as a rayon pool does. Whatever a thread allocates through this module is
//! claimed from its budget first, so work that is too large fails as it sets up, and no estimate has to
//! restate what it allocates. A thread without a budget has no limit.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use crate::{Error, Result};

/// Needs below this are not worth asking the system about.
const SMALL_NEED: u64 = 32 << 20;

thread_local!(static CURRENT: RefCell<Option<Arc<Budget>>> = const { RefCell::new(None) });

type AskFree = Box<dyn FnOnce() -> u64 + Send>;

pub struct Budget {
    used: AtomicU64,
    limit: Option<u64>,
    free: LazyLock<u64, AskFree>,
}

impl Budget {
    /// At most `limit` bytes, and at most what `free` says that the system has. That is asked once, if ever.
    pub fn new(limit: Option<u64>, free: impl FnOnce() -> u64 + Send + 'static) -> Arc<Self> {
        Arc::new(Self {
            used: AtomicU64::new(0),
            limit,
            free: LazyLock::new(Box::new(free)),
        })
    }

    /// Makes this the current thread's budget for good.
    pub fn adopt_thread(self: &Arc<Self>) {
        CURRENT.set(Some(Arc::clone(self)));
    }

    /// Makes this the current thread's budget during `work`.
    pub fn during<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<Budget>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(Arc::clone(self))));
        work()
    }

    fn check(&self, needed: u64) -> Result<()> {
        match self.limit {
            Some(limit) if needed > limit => Err(Error::OverLimit { needed, limit }),
            _ if needed > SMALL_NEED && needed > *self.free => Err(Error::OverFree {
                needed,
                free: *self.free,
            }),
            _ => Ok(()),
        }
    }

    fn take(&self, bytes: u64) -> Result<()> {
        let mut verdict = Ok(());
        _ = self.used.fetch_update(Relaxed, Relaxed, |used| {
            let needed = used.saturating_add(bytes);
            verdict = self.check(needed);
            verdict.is_ok().then_some(needed)
        });
        verdict
    }
}

/// Bytes that are taken from a budget until this is dropped.
#[derive(Default)]
pub struct Claim {
    bytes: u64,
    budget: Option<Arc<Budget>>,
}

impl Claim {
    /// For memory that is about to be allocated.
    pub fn new(bytes: usize) -> Result<Self> {
        let mut claim = Self::default();
        claim.resize(bytes)?;
        Ok(claim)
    }

    /// For memory that is allocated already. If that is too much, it is the next claim that fails.
    pub fn in_arrears(bytes: usize) -> Self {
        let budget = CURRENT.with_borrow(Clone::clone);
        budget
            .iter()
            .for_each(|budget| _ = budget.used.fetch_add(bytes as u64, Relaxed));
        Self {
            bytes: bytes as u64,
            budget,
        }
    }

    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        if self.budget.is_none() {
            self.budget = CURRENT.with_borrow(Clone::clone);
            self.bytes = 0;
        }
        if let (Some(budget), Some(more @ 1..)) =
            (&self.budget, (bytes as u64).checked_sub(self.bytes))
        {
            budget.take(more)?;
            self.bytes += more;
        }
        self.shrink_to(bytes);
        Ok(())
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        if let (Some(budget), Some(spare @ 1..)) =
            (&self.budget, self.bytes.checked_sub(bytes as u64))
        {
            budget.used.fetch_sub(spare, Relaxed);
            self.bytes -= spare;
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

/// Fails now if `bytes` more would not fit. Long work calls it for what it allocates only at its end.
pub fn check_room(bytes: usize) -> Result<()> {
    Claim::new(bytes).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Buffer, zeroed};

    #[test]
    fn buffers_share_a_budget_and_give_it_back() {
        Budget::new(Some(1000), || u64::MAX).during(|| {
            let array = zeroed::<u8>(640).unwrap();
            assert!(matches!(
                Buffer::filled(100, 0u32),
                Err(Error::OverLimit {
                    needed: 1040,
                    limit: 1000
                })
            ));
            drop(array);
            let mut list = Buffer::filled(100, 0u32).unwrap();
            assert!((0..200).try_for_each(|item| list.push(item)).is_err());
            let made = Buffer::from(vec![0u8; 2000]);
            assert!(check_room(1).is_err());
            drop((list, made));
            check_room(1000).unwrap();
        });
        check_room(usize::MAX).unwrap();
    }

    #[test]
    fn the_system_is_asked_only_about_large_needs() {
        Budget::new(None, || panic!("it was asked")).during(|| check_room(1 << 20).unwrap());
        assert!(matches!(
            Budget::new(None, || 5).during(|| check_room(1 << 30)),
            Err(Error::OverFree { free: 5, .. })
        ));
    }
}
