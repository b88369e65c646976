//! The progress bar. It redraws with a carriage return alone, which notebooks understand too.

use std::cell::Cell;
use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

const QUIET: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(250);
/// Before this share is done, the time so far says too little of the rest.
const FORECAST_FROM: f32 = 0.02;
const WIDTH: usize = 30;

pub struct Progress {
    name: &'static str,
    /// Unset, it shows on a terminal once the job has run for a second.
    wanted: Option<bool>,
    share: Cell<f32>,
    /// When the bar was last drawn, and how long its line was.
    drawn: Cell<Option<(Duration, usize)>>,
}

impl Progress {
    pub fn new(name: &'static str, wanted: Option<bool>) -> Self {
        Self {
            name,
            wanted,
            share: Cell::new(0.0),
            drawn: Cell::new(None),
        }
    }

    /// The bar never goes back, though each step of a job counts from zero.
    pub fn advance(&self, share: f32) {
        self.share.set(share.max(self.share.get()));
    }

    pub fn show(&self, elapsed: Duration) {
        let share = self.share.get();
        let is_due = self
            .drawn
            .get()
            .is_none_or(|(last, _)| elapsed >= last + REDRAW);
        if is_due
            && self
                .wanted
                .unwrap_or_else(|| elapsed >= QUIET && stderr().is_terminal())
        {
            let bar = "#".repeat((share * WIDTH as f32) as usize);
            let mut line = format!(
                "{} [{bar:-<WIDTH$}] {:3.0}% {}s",
                self.name,
                share * 100.0,
                elapsed.as_secs()
            );
            if (FORECAST_FROM..1.0).contains(&share) {
                line += &format!(
                    ", about {:.0}s left",
                    elapsed.as_secs_f32() * (1.0 - share) / share
                );
            }
            // A shorter line must cover the one before it.
            let line = format!(
                "{line:0$}",
                self.drawn.get().map_or(0, |(_, length)| length)
            );
            _ = write!(stderr(), "\r{line}");
            self.drawn.set(Some((elapsed, line.len())));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((_, length)) = self.drawn.get() {
            _ = write!(stderr(), "\r{:length$}\r", "");
        }
    }
}
