//! Long work: it runs on worker threads, while the calling thread watches for the host's interrupt
//! and the timeout, and shows progress.

use std::cell::{Cell, OnceCell};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use walkvec_engine::{Watch, simd};

use crate::error::{Result, bail, error};
use crate::memory::{free_memory, readable};
use crate::progress::Progress;
use crate::session::Session;

const POLL: Duration = Duration::from_millis(20);
/// Needs below this are not worth asking the system about.
const SMALL_NEED: u64 = 32 << 20;

/// What the options allow a job. Clones share their threads.
#[derive(Clone, Default)]
pub struct Limits {
    pub threads: Option<usize>,
    pub timeout: Option<Duration>,
    pub max_memory: Option<u64>,
    pub progress: Option<bool>,
    /// Never rayon's global pool, which hangs in a child after `fork`.
    pub pool: Arc<OnceLock<ThreadPool>>,
}

pub struct Job<'a> {
    pub session: &'a Session,
    limits: Limits,
    started: Instant,
    polled: Cell<Instant>,
    budget: OnceCell<u64>,
    progress: Progress,
}

impl<'a> Job<'a> {
    pub fn new(session: &'a Session, name: &'static str, limits: Limits) -> Self {
        let started = Instant::now();
        Self {
            session,
            progress: Progress::new(name, limits.progress),
            limits,
            started,
            polled: Cell::new(started),
            budget: OnceCell::new(),
        }
    }

    pub fn limits(&self) -> Limits {
        self.limits.clone()
    }

    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let wanted = || {
            self.limits
                .threads
                .map_or_else(cores, |threads| if self.session.is_sealed() { threads.min(cores()) } else { threads })
        };
        self.limits.pool.get().map_or_else(wanted, ThreadPool::current_num_threads)
    }

    /// Fails once the job should stop, and keeps the progress bar current.
    pub fn check(&self) -> Result<()> {
        self.limits.check_time(self.started)?;
        if self.polled.get().elapsed() < POLL {
            return Ok(());
        }
        self.polled.set(Instant::now());
        self.progress.show(self.started.elapsed());
        self.session.host.poll()
    }

    /// Refuses a job whose memory would peak at `bytes`, if that is more than it may have.
    pub fn need(&self, bytes: u64, purpose: &str) -> Result<()> {
        match self.limits.max_memory {
            Some(limit) if bytes > limit => {
                bail!("{purpose} needs {} of memory, and max_memory is {}", readable(bytes), readable(limit))
            }
            Some(_) if !self.session.is_sealed() => Ok(()),
            _ if bytes > SMALL_NEED && bytes > *self.budget.get_or_init(|| free_memory(self.threads())) => {
                bail!(
                    "{purpose} needs {} of memory, and {} is free",
                    readable(bytes),
                    readable(self.budget.get().copied().unwrap_or(0))
                )
            }
            _ => Ok(()),
        }
    }

    fn pool(&self) -> Result<&ThreadPool> {
        if let Some(pool) = self.limits.pool.get() {
            return Ok(pool);
        }
        let builder = ThreadPoolBuilder::new()
            .num_threads(self.threads())
            .thread_name(|_| "walkvec".into())
            .start_handler(|_| simd::reset_float_mode())
            // Without a handler, a panic in spawned work would abort the host.
            .panic_handler(drop);
        let pool = builder
            .build()
            .map_err(|cause| error!("cannot start {} threads: {cause}; lower `threads`", self.threads()))?;
        Ok(self.limits.pool.get_or_init(|| pool))
    }

    /// Runs `work` on the job's threads. Anything that uses rayon must run this way.
    pub fn run<T: Send>(&self, work: impl FnOnce(&Watch) -> Result<T> + Send) -> Result<T> {
        self.check()?;
        let (watch, (sender, receiver)) = (&Watch::default(), mpsc::channel());
        self.pool()?.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(work(watch)));
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => return result,
                    // The worker panicked, and the scope passes that on.
                    Err(RecvTimeoutError::Disconnected) => bail!("a worker stopped"),
                    Err(RecvTimeoutError::Timeout) => {
                        self.progress.advance(watch.progress());
                        self.check().inspect_err(|_| watch.cancel())?;
                    }
                }
            }
        })
    }

    /// Starts short `work` on one of the job's threads. If it panics, its result never comes.
    pub fn spawn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<Receiver<T>> {
        let (sender, receiver) = mpsc::channel();
        self.pool()?.spawn(move || _ = sender.send(work()));
        Ok(receiver)
    }

    /// Runs nested SQL, and stops it at the timeout even if it never gives a row.
    pub fn read<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let _nested = self.session.nest()?;
        let Some(timeout) = self.limits.timeout else { return read() };
        let result = self.session.host.stop_queries_when(&|| self.started.elapsed() > timeout, read);
        self.limits.check_time(self.started).and(result)
    }
}

impl Limits {
    pub fn check_time(&self, started: Instant) -> Result<()> {
        match self.timeout {
            Some(timeout) if started.elapsed() > timeout => {
                bail!("stopped at the timeout of {} seconds", timeout.as_secs_f64())
            }
            _ => Ok(()),
        }
    }
}
