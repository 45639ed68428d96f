//! An operator's `check`.

use groundtrack_model::Batch;

use crate::Result;
use crate::live::Live;
use crate::rejected::RejectedLog;
use crate::store::Store;

/// What a check found.
#[derive(Debug, Default)]
pub struct CheckReport {
    /// Blocks read.
    pub blocks: u64,
    /// Chunks read.
    pub chunks: u64,
    /// Rows in them. A reading with replaced values has several.
    pub rows: u64,
    /// What is damaged. Empty if all is well.
    pub problems: Vec<String>,
}

impl CheckReport {
    pub(crate) fn of(store: &Store) -> Self {
        let storage = &store.storage;
        let files = [storage.log.verify(), storage.ordered.verify(), storage.control.verify()].concat();
        let mut report =
            Self { problems: files.iter().map(ToString::to_string).collect(), ..Self::default() };
        store.history.check(&mut report);
        report.note(store.checkpoint.load(&Live::default(), &RejectedLog::default()));
        report
    }

    /// Passes a value on, or lists why there is none.
    pub(crate) fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|error| self.problems.push(error.to_string())).ok()
    }

    pub(crate) fn count(&mut self, segment: Result<Batch>) {
        self.rows += self.note(segment).map_or(0, |batch| batch.len() as u64);
    }
}
