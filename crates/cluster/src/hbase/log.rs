//! The log of a node that has HBase but no Kafka. The node keeps nothing on its own disk, so another can take
//! its place.
//!
//! A record's row is its number. Its qualifier says which holder of the lease wrote it, and at which try.
//! Readers take the greatest, so a write that had failed and yet arrives can never replace one that was
//! acknowledged.

use std::sync::Arc;

use groundtrack_hbase::{Cell, Durability, Mutation, Scan, Scanner, Table};
use groundtrack_storage::{ControlStore, Error, Log, Partition, Position, Reader, Record, Register, Result};
use parking_lot::Mutex;

use super::failure;
use super::lease::Lease;
use super::tables::FAMILY;
use crate::FORMAT;

const PREFIX: &[u8] = b"log";

pub(super) struct TableLog {
    table: Table,
    lease: Lease,
    /// Records before this may be gone.
    released: Register<u64>,
    /// Records before this are gone.
    deleted: Mutex<u64>,
    tail: Mutex<Tail>,
}

struct Tail {
    end: u64,
    tries: u64,
}

fn row(number: u64) -> Vec<u8> {
    [PREFIX, &number.to_be_bytes()].concat()
}

fn number(cell: &Cell) -> u64 {
    cell.row().last_chunk().copied().map_or(0, u64::from_be_bytes)
}

impl TableLog {
    pub(super) fn open(table: Table, control: &Arc<dyn ControlStore>) -> Result<Self> {
        let (lease, released) =
            (Lease::acquire(control)?, Register::new(control, "cluster/log-released", FORMAT));
        let mut end = released.get()?;
        for cells in table.scan(Scan::rows(&row(end), &row(u64::MAX)).keys_only()) {
            // What follows a gap was never acknowledged.
            end += u64::from(number(&cells.map_err(failure)?[0]) == end);
        }
        Ok(Self { table, lease, released, deleted: Mutex::new(0), tail: Mutex::new(Tail { end, tries: 0 }) })
    }
}

impl Log for TableLog {
    fn partitions(&self) -> usize {
        1
    }

    fn append(&self, records: &[(Partition, Vec<u8>)]) -> Result<Vec<Position>> {
        let mut tail = self.tail.lock();
        let mut append = |(_, record): &(_, Vec<u8>)| {
            tail.tries += 1;
            let qualifier = [self.lease.holder(), tail.tries].map(u64::to_be_bytes).concat();
            let put = Mutation::put(&row(tail.end)).value(FAMILY.as_bytes(), &qualifier, record);
            self.lease.confirm()?;
            self.table.write(&[put], Durability::Disk).map_err(failure)?;
            // The next holder reads the log once, so it finds only what was there while the lease was ours.
            self.lease.confirm()?;
            tail.end += 1;
            Ok(Position(tail.end))
        };
        records.iter().map(&mut append).collect()
    }

    fn ends(&self) -> Result<Vec<Position>> {
        Ok(vec![Position(self.tail.lock().end)])
    }

    fn read(&self, from: &[(Partition, Position)]) -> Result<Box<dyn Reader + '_>> {
        let next = from.first().map_or(u64::MAX, |(_, position)| position.0);
        Ok(Box::new(TableReader { log: self, next, scan: None }))
    }

    fn release(&self, before: &[Position]) -> Result<()> {
        let mut deleted = self.deleted.lock();
        let Some(&Position(before)) = before.first().filter(|before| before.0 > *deleted) else {
            return Ok(());
        };
        self.released.update(|released| *released = before.max(*released))?;
        let mut deletions = Vec::new();
        for cells in self.table.scan(Scan::rows(&row(*deleted), &row(before)).keys_only()) {
            let delete = |cell: Cell| Mutation::delete(cell.row(), cell.family(), cell.qualifier());
            deletions.extend(cells.map_err(failure)?.into_iter().map(delete));
        }
        self.table.write(&deletions, Durability::Disk).map_err(failure)?;
        *deleted = before;
        Ok(())
    }

    fn health(&self) -> Result<()> {
        self.lease.health()
    }

    fn verify(&self) -> Vec<Error> {
        let _no_release = self.deleted.lock();
        self.released
            .get()
            .and_then(|start| self.read(&[(0, Position(start))])?.skip_all())
            .err()
            .into_iter()
            .collect()
    }
}

struct TableReader<'a> {
    log: &'a TableLog,
    next: u64,
    /// With the end of the log when it was opened.
    scan: Option<(Scanner, u64)>,
}

impl Reader for TableReader<'_> {
    fn next(&mut self) -> Result<Option<Record>> {
        self.scan.take_if(|(_, end)| self.next >= *end);
        let (scanner, end) = self.scan.get_or_insert_with(|| {
            let end = self.log.tail.lock().end;
            (self.log.table.scan(Scan::rows(&row(self.next), &row(end))), end)
        });
        if self.next >= *end {
            return Ok(None);
        }
        let latest = scanner.next().transpose().map_err(failure)?.and_then(|mut cells| cells.pop());
        let cell = latest.filter(|cell| number(cell) == self.next).ok_or(Error::Released)?;
        self.next += 1;
        Ok(Some(Record { partition: 0, end: Position(self.next), bytes: cell.value().into() }))
    }
}
