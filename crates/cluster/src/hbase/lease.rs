//! The right to be the only node, held by changing a record every second.
//!
//! No two clocks are compared. A newcomer takes over once it has itself seen the record stand still for a
//! whole term, and the holder trusts its lease for less than that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use groundtrack_storage::{ControlStore, Error, Register, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Background, FORMAT};

const RENEWAL: Duration = Duration::from_secs(1);
const TRUST: Duration = Duration::from_secs(4);
const TERM: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// How many holders there have been.
    holder: u64,
    /// `None` once the last one has left.
    renewals: Option<u64>,
}

pub(super) struct Lease {
    held: Arc<Held>,
    _renewer: Background,
}

struct Held {
    record: Register<Record>,
    holder: u64,
    /// When the last renewal began, or why it failed.
    renewed: Mutex<Result<Instant>>,
}

impl Lease {
    pub(super) fn acquire(control: &Arc<dyn ControlStore>) -> Result<Self> {
        let record = Register::<Record>::new(control, "cluster/lease", FORMAT);
        let (mut seen, since) = (record.get()?, Instant::now());
        while seen.renewals.is_some() && since.elapsed() < TERM {
            std::thread::sleep(RENEWAL / 10);
            let now = record.get()?;
            if now.renewals.is_some() && now != seen {
                return Err(taken());
            }
            seen = now;
        }
        let (own, start) = (Record { holder: seen.holder + 1, renewals: Some(0) }, Instant::now());
        let take = |now: &mut Record| (*now == seen).then(|| *now = own).ok_or_else(taken);
        record.update(take)??;

        let held = Arc::new(Held { record, holder: own.holder, renewed: Mutex::new(Ok(start)) });
        let renewing = Arc::clone(&held);
        let renewer = Background::start("lease", move |running| {
            while running.after(RENEWAL) {
                // `health` reports any failure.
                drop(renewing.renew());
            }
            // If this fails, the next holder waits for a term.
            drop(renewing.change(|_| None));
        });
        Ok(Self { held, _renewer: renewer })
    }

    /// Greater than that of any holder before.
    pub(super) fn holder(&self) -> u64 {
        self.held.holder
    }

    /// Succeeds only if no other node had taken over when it was called.
    pub(super) fn confirm(&self) -> Result<()> {
        let is_fresh = self.held.renewed.lock().as_ref().is_ok_and(|renewed| renewed.elapsed() < TRUST);
        if is_fresh { Ok(()) } else { self.held.renew() }
    }

    pub(super) fn health(&self) -> Result<()> {
        let cause = "the lease is not being renewed".into();
        if self.held.renewed.lock().clone()?.elapsed() < TERM {
            Ok(())
        } else {
            Err(Error::Unavailable { service: "HBase", cause })
        }
    }
}

impl Held {
    fn renew(&self) -> Result<()> {
        let start = Instant::now();
        let outcome = self.change(|renewals| Some(renewals + 1));
        *self.renewed.lock() = outcome.clone().map(|()| start);
        outcome
    }

    fn change(&self, next: fn(u64) -> Option<u64>) -> Result<()> {
        self.record.update(|record| {
            let renewals = record.renewals.filter(|_| record.holder == self.holder);
            record.renewals = next(renewals.ok_or(Error::Replaced)?);
            Ok(())
        })?
    }
}

fn taken() -> Error {
    Error::Refused(
        "another node holds the lease on these tables, and without Kafka only one can run; to reach that node, use --server".into(),
    )
}
