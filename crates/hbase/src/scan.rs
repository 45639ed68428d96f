//! Scans. A scanner that is lost, with its region or its server, is opened again after the last whole row.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use crate::cell::take_row;
use crate::connection::Method;
use crate::regions::specifier;
use crate::{Error, Region, Result, Row, Table, wire};

pub(crate) const SCAN: Method = Method("ClientService", "Scan");
/// As HBase's own client asks for.
const REPLY_BYTES: u64 = 2 << 20;

/// Which cells to read.
#[derive(Clone, Debug)]
pub struct Scan {
    start: Vec<u8>,
    stop: Vec<u8>,
    columns: Vec<wire::Column>,
    filters: Vec<wire::Named>,
    rows_per_call: u32,
}

impl Scan {
    /// The rows from `start` up to `stop`, or to the table's end if that is empty.
    pub fn rows(start: &[u8], stop: &[u8]) -> Self {
        let rows_per_call = i32::MAX as u32;
        Self {
            start: start.into(),
            stop: stop.into(),
            columns: Vec::new(),
            filters: Vec::new(),
            rows_per_call,
        }
    }

    /// Only this family.
    pub fn family(mut self, family: &[u8]) -> Self {
        self.columns = vec![wire::Column { family: family.into(), qualifiers: Vec::new() }];
        self
    }

    /// Only the columns whose qualifiers are in a range.
    pub fn qualifiers(self, Range { start, end }: Range<&[u8]>) -> Self {
        let filter = wire::ColumnRangeFilter {
            from: start.into(),
            includes_from: true,
            to: end.into(),
            includes_to: false,
        };
        self.with_filter("ColumnRangeFilter", &filter)
    }

    /// Leaves the values on the server.
    pub fn keys_only(self) -> Self {
        self.with_filter("KeyOnlyFilter", &wire::KeyOnlyFilter { length_as_value: false })
    }

    /// Fetches no more rows at a time than this, for a caller that may stop early.
    pub fn rows_per_call(self, rows: usize) -> Self {
        Self { rows_per_call: rows.clamp(1, self.rows_per_call as usize) as u32, ..self }
    }

    fn with_filter(mut self, class: &str, filter: &impl Message) -> Self {
        self.filters.push(named_filter(class, filter));
        self
    }

    fn message(&self) -> wire::Scan {
        const MUST_PASS_ALL: i32 = 1;
        let all = || wire::FilterList { operator: MUST_PASS_ALL, filters: self.filters.clone() };
        wire::Scan {
            columns: self.columns.clone(),
            start: self.start.clone(),
            stop: self.stop.clone(),
            filter: (!self.filters.is_empty()).then(|| named_filter("FilterList", &all())),
            reply_bytes: REPLY_BYTES,
            is_reversed: false,
        }
    }
}

fn named_filter(class: &str, filter: &impl Message) -> wire::Named {
    wire::Named { name: format!("org.apache.hadoop.hbase.filter.{class}"), value: filter.encode_to_vec() }
}

/// Rows in order, none of them empty. It ends after an error.
pub struct Scanner {
    table: Table,
    /// What is still to be fetched.
    rest: Scan,
    is_finished: bool,
    open: Option<Open>,
    fetched: VecDeque<Row>,
}

/// A scanner on a server.
struct Open {
    region: Arc<Region>,
    id: u64,
    sequence: u64,
    /// The start of a row that may go on in the next reply.
    unfinished: Row,
}

impl Table {
    /// Starts a scan.
    pub fn scan(&self, scan: Scan) -> Scanner {
        Scanner { table: self.clone(), rest: scan, is_finished: false, open: None, fetched: VecDeque::new() }
    }
}

impl Scanner {
    /// Makes one call. After a failure no scanner is open, and the part of a row that it had sent is dropped.
    fn fetch(&mut self) -> Result<()> {
        let (table, open) = (&self.table, self.open.take());
        let region = open
            .as_ref()
            .map_or_else(|| table.locate(&self.rest.start), |open| Ok(Arc::clone(&open.region)))?;
        let request = wire::ScanRequest {
            region: open.is_none().then(|| specifier(&region.name)),
            scan: open.is_none().then(|| self.rest.message()),
            scanner: open.as_ref().map(|open| open.id),
            sequence: open.as_ref().map(|open| open.sequence),
            rows: self.rest.rows_per_call,
            closes: false,
            handles_partials: true,
            handles_heartbeats: true,
        };
        let (reply, cells): (wire::ScanResponse, _) =
            table.client.call(&region.server, SCAN, &request, &[]).inspect_err(|_| table.forget(&region))?;
        let mut open = match open {
            Some(open) => Open { sequence: open.sequence + 1, ..open },
            None => Open {
                region,
                id: reply.scanner.ok_or(Error::Malformed)?,
                sequence: 0,
                unfinished: Row::new(),
            },
        };
        self.take_rows(&reply, cells, &mut open.unfinished)?;
        if reply.has_more != Some(false) && reply.has_more_in_region != Some(false) {
            self.open = Some(open);
            return Ok(());
        }
        // The server has closed the scanner, and says the same at the stop row as at any region's end.
        self.finish_row(&mut open.unfinished);
        let (end, stop) = (open.region.end(), &self.rest.stop[..]);
        self.is_finished =
            reply.has_more == Some(false) || end.is_empty() || (!stop.is_empty() && stop <= end);
        self.rest.start = end.into();
        Ok(())
    }

    fn take_rows(
        &mut self,
        reply: &wire::ScanResponse,
        mut cells: Bytes,
        unfinished: &mut Row,
    ) -> Result<()> {
        for (place, &count) in reply.cell_counts.iter().enumerate() {
            let mut piece = take_row(&mut cells, count as usize)?;
            if unfinished.first().zip(piece.first()).is_some_and(|(old, new)| old.row() != new.row()) {
                self.finish_row(unfinished);
            }
            if unfinished.is_empty() {
                *unfinished = piece;
            } else {
                unfinished.append(&mut piece);
            }
            if reply.are_partial.get(place) != Some(&true) {
                self.finish_row(unfinished);
            }
        }
        Ok(())
    }

    fn finish_row(&mut self, row: &mut Row) {
        if let Some(cell) = row.first() {
            self.rest.start.clear();
            self.rest.start.extend(cell.row().iter().chain(&[0]));
            self.fetched.push_back(std::mem::take(row));
        }
    }
}

impl Iterator for Scanner {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        while self.fetched.is_empty() && !self.is_finished {
            // To HBase, a scan that stops where it starts is a get.
            self.is_finished =
                self.open.is_none() && !self.rest.stop.is_empty() && self.rest.start >= self.rest.stop;
            if !self.is_finished
                && let Err(error) = self.table.client.clone().retry(|| self.fetch())
            {
                self.is_finished = true;
                return Some(Err(error));
            }
        }
        self.fetched.pop_front().map(Ok)
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        if let Some(open) = &self.open {
            let request = wire::ScanRequest { scanner: Some(open.id), closes: true, ..Default::default() };
            // If this fails, the server drops the scanner when its lease ends.
            drop(self.table.client.call::<()>(&open.region.server, SCAN, &request, &[]));
        }
    }
}
