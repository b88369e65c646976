//! What a call's options allow it, and the threads and the memory budget that are made to match.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use walkvec_engine::memory::Budget;
use walkvec_engine::simd;

use super::free_memory::free_memory;
use crate::error::{Result, bail, error};
use crate::options::Options;
use crate::options::catalog::{MAX_MEMORY, PROGRESS, THREADS, TIMEOUT};

/// Clones share their threads and their budget, which are made when they are first needed.
#[derive(Clone, Default)]
pub struct Limits {
    threads: Option<usize>,
    max_memory: Option<u64>,
    /// Whether `max_memory` may only lower what is free.
    is_capped: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) progress: Option<bool>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// Never rayon's global pool, which hangs in a child after `fork`.
    pool: OnceLock<ThreadPool>,
    budget: OnceLock<Arc<Budget>>,
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Limits {
    /// With `is_capped`, an option may lower a limit and never raise one.
    pub fn new(options: &Options, is_capped: bool) -> Self {
        let threads = options
            .given_integer(&THREADS)
            .map(|threads| threads as usize);
        Self {
            threads: threads.map(|threads| {
                if is_capped {
                    threads.min(cores())
                } else {
                    threads
                }
            }),
            max_memory: options.given_integer(&MAX_MEMORY),
            is_capped,
            timeout: options.given_real(&TIMEOUT).map(Duration::from_secs_f64),
            progress: options.given_flag(&PROGRESS),
            shared: Arc::default(),
        }
    }

    pub fn check_time(&self, started: Instant) -> Result<()> {
        match self.timeout {
            Some(timeout) if started.elapsed() > timeout => {
                bail!(
                    "stopped at the timeout of {} seconds",
                    timeout.as_secs_f64()
                )
            }
            _ => Ok(()),
        }
    }

    pub(super) fn budget(&self) -> &Arc<Budget> {
        self.shared.budget.get_or_init(|| {
            let overrules_free = self.max_memory.is_some() && !self.is_capped;
            let threads = self.threads;
            let free = move || {
                if overrules_free {
                    u64::MAX
                } else {
                    free_memory(threads.unwrap_or_else(cores))
                }
            };
            Budget::new(self.max_memory, free)
        })
    }

    pub(super) fn pool(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.shared.pool.get() {
            return Ok(pool);
        }
        let threads = self.threads.unwrap_or_else(cores);
        let budget = Arc::clone(self.budget());
        let builder = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|_| "walkvec".into())
            .start_handler(move |_| {
                simd::reset_float_mode();
                budget.adopt_thread();
            })
            // Without a handler, a panic in spawned work would abort the host.
            .panic_handler(drop);
        let pool = builder
            .build()
            .map_err(|cause| error!("cannot start {threads} threads: {cause}; lower `threads`"))?;
        Ok(self.shared.pool.get_or_init(|| pool))
    }
}
