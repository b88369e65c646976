//! Fork and join for steps of tens of microseconds, on the current rayon pool's threads.
//!
//! Rayon's idle workers sleep sooner than a round ends, and waking them costs as much as the round.
//! Here they keep looking for work. No step waits for a helper that holds no item, and waiting
//! yields the core, so more threads than cores cost little.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

/// The most items in a step, and so the most threads that are of use.
pub const MAX_ITEMS: usize = 64;

/// Takes a thread's number and an item's.
type Step<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Default)]
#[repr(align(128))]
struct Board {
    /// A bit for each item that nobody has claimed.
    open: AtomicU64,
    items: AtomicUsize,
    unfinished: AtomicUsize,
    step: AtomicPtr<Step<'static>>,
    panicked: AtomicBool,
    closed: AtomicBool,
}

/// The leader's handle on its helpers.
pub struct Team<'a> {
    board: &'a Board,
    threads: usize,
}

/// Runs `lead` with a team of at most `most` threads, this one included.
pub fn with_team<R>(most: usize, lead: impl FnOnce(&mut Team) -> R) -> R {
    let board = &Board::default();
    let threads = team_size(most);
    rayon::in_place_scope(|scope| {
        for thread in 1..threads {
            scope.spawn(move |_| board.work_until(thread, threads, || board.closed.load(Relaxed)));
        }
        lead(&mut Team { board, threads })
    })
}

pub fn team_size(most: usize) -> usize {
    rayon::current_num_threads().min(most).clamp(1, MAX_ITEMS)
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        self.board.closed.store(true, Relaxed);
    }
}

/// The items of a step, each of which goes to one thread.
struct Items<T>(*mut T);

// SAFETY: a thread only touches the items that it has claimed, which is as if they were sent to it.
unsafe impl<T: Send> Sync for Items<T> {}

impl Team<'_> {
    /// Calls `work(thread, position, item)` for each item, and returns when all are done.
    pub fn for_each<T: Send>(
        &mut self,
        items: &mut [T],
        work: impl Fn(usize, usize, &mut T) + Sync,
    ) {
        assert!((1..=MAX_ITEMS).contains(&items.len()));
        let board = self.board;
        let count = items.len();
        let items = &Items(items.as_mut_ptr());
        // SAFETY: each position below `count` is claimed once, so the borrow is exclusive.
        let step: Step =
            &|thread, position| work(thread, position, unsafe { &mut *items.0.add(position) });
        board
            .step
            .store(ptr::from_ref(&step).cast_mut().cast(), Relaxed);
        board.items.store(count, Relaxed);
        board.unfinished.store(count, Relaxed);
        board.open.store(u64::MAX >> (MAX_ITEMS - count), Release);
        board.work_until(0, self.threads, || board.unfinished.load(Acquire) == 0);
        assert!(!board.panicked.load(Relaxed), "a training thread panicked");
    }
}

impl Board {
    fn work_until(&self, thread: usize, threads: usize, done: impl Fn() -> bool) {
        /// Some microseconds of spinning, before each wait yields the core.
        const SPINS: u32 = 200;
        let mut idle = 0u32;
        while !done() {
            let open = self.open.load(Relaxed);
            if open == 0 {
                idle = idle.saturating_add(1);
                if idle < SPINS {
                    std::hint::spin_loop()
                } else {
                    std::thread::yield_now()
                }
                continue;
            }
            idle = 0;
            // Starting at its own share keeps an item with the thread that has it in cache.
            let home = (thread * self.items.load(Relaxed) / threads) as u32;
            let position = (open.rotate_right(home).trailing_zeros() + home) as usize % MAX_ITEMS;
            if self.open.fetch_and(!(1 << position), AcqRel) >> position & 1 == 1 {
                // SAFETY: the claim saw the store that opened this step, which followed the store of
                // the pointer, and `for_each` keeps the step alive until this item is finished.
                let step = unsafe { *self.step.load(Relaxed) };
                if catch_unwind(AssertUnwindSafe(|| step(thread, position))).is_err() {
                    self.panicked.store(true, Relaxed);
                }
                self.unfinished.fetch_sub(1, Release);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool() -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new()
            .num_threads(5)
            .build()
            .unwrap()
    }

    #[test]
    fn every_item_is_done_once_in_every_step() {
        let mut counts = [0; MAX_ITEMS];
        pool().install(|| {
            with_team(5, |team| {
                (1..=MAX_ITEMS)
                    .cycle()
                    .take(MAX_ITEMS * 20)
                    .for_each(|len| team.for_each(&mut counts[..len], |_, _, count| *count += 1))
            })
        });
        assert_eq!(
            counts,
            std::array::from_fn(|position| 20 * (MAX_ITEMS - position))
        );
    }

    #[test]
    fn a_panic_reaches_the_leader_and_ends_the_helpers() {
        let run = || {
            pool().install(|| {
                with_team(5, |team| {
                    team.for_each(&mut [(); 9], |_, position, ()| assert_ne!(position, 7))
                })
            })
        };
        assert!(catch_unwind(run).is_err());
    }
}
