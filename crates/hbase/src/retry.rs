//! Trying again, with growing pauses, until patience runs out.

use std::time::{Duration, Instant};

use crate::{Client, Config, Error, Event, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const PAUSE_MAX: Duration = Duration::from_millis(500);

pub(crate) struct Attempts<'a> {
    config: &'a Config,
    deadline: Instant,
    pause: Duration,
}

impl Attempts<'_> {
    /// Waits until it is time for the next attempt, or gives the error back if there is to be none.
    pub(crate) fn after(&mut self, error: Error) -> Result<()> {
        if !error.is_transient() || Instant::now() >= self.deadline {
            return Err(error);
        }
        (self.config.observer)(Event::Retry);
        std::thread::sleep(self.pause);
        self.pause = PAUSE_MAX.min(2 * self.pause);
        Ok(())
    }
}

impl Client {
    pub(crate) fn attempts(&self) -> Attempts<'_> {
        let config = &self.0.config;
        Attempts { config, deadline: Instant::now() + config.patience, pause: FIRST_PAUSE }
    }

    /// Runs work that can safely happen twice.
    pub(crate) fn retry<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let mut attempts = self.attempts();
        loop {
            match work() {
                Err(error) => attempts.after(error)?,
                done => return done,
            }
        }
    }

    /// Runs work that must not happen twice: it is repeated only after a refusal.
    pub(crate) fn at_most_once<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        self.retry(|| match work() {
            Err(error) if error.is_refusal() => Err(error),
            outcome => Ok(outcome),
        })?
    }
}
