//! What the log holds, and how its writes get their stamps.
//!
//! A record carries the time at which it was accepted. Its stamps follow from that and from the record
//! before it in its partition. So they rise in the order of the log, whichever nodes wrote it and whatever
//! their clocks say, and every node that reads it finds the same ones.

use std::collections::BTreeMap;

use compact_str::CompactString;
use groundtrack_codec::Segment;
use groundtrack_model::{Batch, Clock, Refusal, Stamp, Timestamp};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, Log, Partition, Position, Reader};
use serde::{Deserialize, Serialize};

use crate::rejected::Rejected;

const FORMAT: Format = Format(1);

/// A place in a partition, with all that is needed to read on from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) position: Position,
    pub(crate) last_stamp: Stamp,
}

/// One request's share of one partition.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(with = "serde_bytes")]
    pub(crate) segment: Vec<u8>,
    /// Its rows come from another store, and keep the stamps that they got there.
    pub(crate) is_stamped: bool,
    pub(crate) refusals: Vec<Refusal>,
    pub(crate) source: CompactString,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) accepted: Timestamp,
    pub(crate) entries: Vec<Entry>,
}

/// A record, decoded and stamped.
pub(crate) struct Writes {
    pub(crate) partition: Partition,
    pub(crate) end: Mark,
    pub(crate) batches: Vec<Batch>,
    pub(crate) rejected: Vec<Rejected>,
}

impl Record {
    pub(crate) fn encode(&self) -> Vec<u8> {
        FORMAT.wrap_record(self)
    }

    /// `batches` are the entries' segments, decoded. The record lies between `start` and `end`.
    pub(crate) fn stamp(
        self,
        mut batches: Vec<Batch>,
        partition: Partition,
        start: Mark,
        end: Position,
    ) -> Writes {
        let (mut clock, mut rejected) = (Clock::after(start.last_stamp), Vec::new());
        for (Entry { is_stamped, refusals, source, .. }, batch) in self.entries.into_iter().zip(&mut batches)
        {
            if !is_stamped {
                batch.stamp(clock.reserve(self.accepted, batch.len()));
            }
            rejected.extend(refusals.into_iter().map(|refusal| Rejected {
                received_at: clock.reserve(self.accepted, 1).time(),
                source: source.clone(),
                refusal,
            }));
        }
        Writes { partition, end: Mark { position: end, last_stamp: clock.last() }, batches, rejected }
    }
}

/// The writes of some partitions, from a mark in each.
pub(crate) struct Feed<'a> {
    reader: Box<dyn Reader + 'a>,
    marks: BTreeMap<Partition, Mark>,
}

impl<'a> Feed<'a> {
    pub(crate) fn open(
        log: &'a dyn Log,
        marks: impl IntoIterator<Item = (Partition, Mark)>,
    ) -> storage::Result<Self> {
        let marks: BTreeMap<_, _> = marks.into_iter().collect();
        let from: Vec<_> = marks.iter().map(|(&partition, mark)| (partition, mark.position)).collect();
        Ok(Self { reader: log.read(&from)?, marks })
    }

    /// `None` if there is nothing just now.
    pub(crate) fn next(&mut self) -> storage::Result<Option<Writes>> {
        let Some(storage::Record { partition, end, bytes }) = self.reader.next()? else { return Ok(None) };
        let what = format_args!("the record that ends at {} in partition {partition} of the log", end.0);
        let record = if bytes.is_empty() {
            Record { accepted: Timestamp::MIN, entries: Vec::new() }
        } else {
            FORMAT.open_record(&bytes, what)?
        };
        let batches =
            record.entries.iter().map(|entry| Segment::parse(&entry.segment).and_then(Segment::decode));
        let batches =
            batches.collect::<Result<_, _>>().map_err(|cause| storage::Error::damaged(what, cause))?;
        let mark = self.marks.entry(partition).or_default();
        let writes = record.stamp(batches, partition, *mark, end);
        *mark = writes.end;
        Ok(Some(writes))
    }
}
