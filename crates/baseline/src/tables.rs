//! Chores on whichever of some tables exist. Each returns their names.

use std::thread;

use groundtrack_hbase::{Result, Table};

pub(crate) fn compact(tables: impl Iterator<Item = Table>) -> Result<Vec<String>> {
    // The first pass leaves cells in memory in any region that was already being flushed.
    side_by_side(tables, |table| table.compact().and_then(|()| table.compact()))
}

pub(crate) fn delete(tables: impl Iterator<Item = Table>) -> Result<Vec<String>> {
    side_by_side(tables, Table::delete)
}

fn side_by_side(tables: impl Iterator<Item = Table>, chore: fn(&Table) -> Result<()>) -> Result<Vec<String>> {
    let mut jobs = Vec::new();
    for table in tables {
        if table.schema()?.is_some() {
            jobs.push(thread::spawn(move || chore(&table).map(|()| table.name().into())));
        }
    }
    jobs.into_iter().map(|job| job.join().expect("it does not panic")).collect()
}
