//! Long work: it runs on worker threads, while the calling thread watches for the host's interrupt
//! and the timeout, and shows progress.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use walkvec_engine::Watch;

use super::limits::Limits;
use super::progress::Progress;
use super::session::Session;
use crate::error::{Result, bail};
use crate::sqlite::Host;

const POLL: Duration = Duration::from_millis(20);

/// It holds the [`Host`], so it stays on the thread that SQLite called.
pub struct Job<'a> {
    pub host: &'a Host,
    session: &'a Session,
    limits: Limits,
    started: Instant,
    polled: Cell<Instant>,
    progress: Progress,
}

impl<'a> Job<'a> {
    pub fn new(host: &'a Host, session: &'a Session, name: &'static str, limits: Limits) -> Self {
        let started = Instant::now();
        let progress = Progress::new(name, limits.progress);
        Self {
            host,
            session,
            limits,
            started,
            polled: Cell::new(started),
            progress,
        }
    }

    pub fn limits(&self) -> Limits {
        self.limits.clone()
    }

    /// Fails once the job should stop, and keeps the progress bar current.
    pub fn check(&self) -> Result<()> {
        self.limits.check_time(self.started)?;
        if self.polled.get().elapsed() < POLL {
            return Ok(());
        }
        self.polled.set(Instant::now());
        self.progress.show(self.started.elapsed());
        self.host.poll()
    }

    /// Runs short `work` on this thread, with the job's memory budget.
    pub fn here<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.limits.budget().during(work)
    }

    /// Runs `work` on the job's threads. Anything that uses rayon must run this way.
    pub fn run<T: Send>(&self, work: impl FnOnce(&Watch) -> Result<T> + Send) -> Result<T> {
        self.check()?;
        let watch = &Watch::default();
        let (sender, receiver) = mpsc::channel();
        self.limits.pool()?.in_place_scope(|scope| {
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
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Receiver<T>> {
        let (sender, receiver) = mpsc::channel();
        self.limits.pool()?.spawn(move || _ = sender.send(work()));
        Ok(receiver)
    }

    /// Runs nested SQL, and stops it at the timeout even if it never gives a row.
    pub fn read<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let _nested = self.session.nest()?;
        let Some(timeout) = self.limits.timeout else {
            return self.here(read);
        };
        let result = self
            .host
            .stop_queries_when(&|| self.started.elapsed() > timeout, || self.here(read));
        self.limits.check_time(self.started).and(result)
    }
}
