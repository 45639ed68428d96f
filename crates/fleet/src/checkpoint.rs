//! A copy of live state on disk, so that a restart replays only the end of the log.
//!
//! It is taken in steps while writes go on, so it holds everything up to its position and some of what
//! came later. That is enough, because applying a write twice changes nothing. Its parts are written under
//! a new generation, and count only once the manifest names that generation.

use groundtrack_codec::{Effort, Segment};
use groundtrack_model::{Stamp, Timestamp};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, Position, Storage, Table};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::history::Buffered;
use crate::live::{Live, SignalInfo};
use crate::recent::Frozen;
use crate::rejected::{Rejected, RejectedLog};

const FORMAT: Format = Format(1);
const MANIFEST_KEY: &str = "fleet/checkpoint";
/// Refused readings go into parts of about this size.
const PART_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Manifest {
    generation: u64,
    parts: u32,
    position: Position,
    last_stamp: Stamp,
}

#[derive(Serialize, Deserialize)]
enum Part {
    Signals(Vec<SignalInfo>),
    /// A segment of the readings that make up some vehicles' states.
    States(#[serde(with = "serde_bytes")] Vec<u8>),
    Rejected(Vec<Rejected>),
}

pub(crate) struct Checkpoint {
    manifest: Manifest,
    /// The cost of replaying what has been sealed since.
    backlog: usize,
}

impl Checkpoint {
    pub(crate) fn load(storage: &Storage, live: &Live, rejected: &RejectedLog) -> Result<Self> {
        let manifest =
            storage.control.get(MANIFEST_KEY)?.map(|record| FORMAT.open_record(&record, MANIFEST_KEY));
        let manifest: Manifest = manifest.transpose()?.unwrap_or_default();
        for index in 0..manifest.parts {
            let what = format_args!("part {index} of the checkpoint of live state");
            let record = storage.ordered.get(Table::Checkpoints, &part_key(manifest.generation, index))?;
            match FORMAT
                .open_record(&record.ok_or_else(|| storage::Error::damaged(what, "it is missing"))?, what)?
            {
                Part::Signals(signals) => live.declare(&signals),
                Part::States(segment) => {
                    let batch = Segment::parse(&segment).and_then(Segment::decode);
                    live.apply(&batch.map_err(|cause| storage::Error::damaged(what, cause))?);
                }
                Part::Rejected(entries) => rejected.extend(entries),
            }
        }
        Ok(Self { manifest, backlog: 0 })
    }

    pub(crate) fn position(&self) -> Position {
        self.manifest.position
    }

    pub(crate) fn last_stamp(&self) -> Stamp {
        self.manifest.last_stamp
    }

    pub(crate) fn fall_behind(&mut self, backlog: usize) {
        self.backlog += backlog;
    }

    /// Whether replaying would now take about twice as long as loading. Saving no sooner keeps the cost for each
    /// reading constant, however large the fleet.
    pub(crate) fn is_due(&self, live: &Live, seal_bytes: usize) -> bool {
        self.backlog >= 2 * (live.bytes() + seal_bytes)
    }

    /// Replaces the checkpoint with one that covers at least what `sealed` does.
    pub(crate) fn save(
        &mut self,
        storage: &Storage,
        live: &Live,
        rejected: &RejectedLog,
        sealed: &Frozen,
    ) -> Result<()> {
        let mut manifest = Manifest {
            generation: rand::random(),
            parts: 0,
            position: sealed.end,
            last_stamp: sealed.last_stamp,
        };
        let mut table = Buffered::new(&*storage.ordered, Table::Checkpoints);
        let mut put = |part: Part| {
            manifest.parts += 1;
            table.put(part_key(manifest.generation, manifest.parts - 1), FORMAT.wrap_record(&part));
            table.flush_if_full()
        };
        put(Part::Signals(live.all_signals()))?;
        for batch in live.export() {
            put(Part::States(groundtrack_codec::encode(
                &batch,
                std::slice::from_ref(&(0..batch.len())),
                Effort::Quick,
            )))?;
        }
        let mut entries = rejected.newest(Timestamp::MAX, usize::MAX);
        while !entries.is_empty() {
            let mut bytes = 0;
            let oldest = std::iter::from_fn(|| {
                entries.pop_if(|_| bytes < PART_BYTES).inspect(|entry| bytes += entry.bytes())
            });
            put(Part::Rejected(oldest.collect()))?;
        }
        table.flush()?;
        storage.control.write(vec![(MANIFEST_KEY.into(), Some(FORMAT.wrap_record(&manifest)))])?;
        *self = Self { manifest, backlog: 0 };

        // This also finds the parts of any checkpoint that a crash cut short.
        let keys = storage.ordered.keys(Table::Checkpoints, &[]..&[0xff; 13], usize::MAX)?;
        let outdated = keys.into_iter().filter(|key| !key.starts_with(&manifest.generation.to_be_bytes()));
        Ok(storage.ordered.write(Table::Checkpoints, outdated.map(|key| (key, None)).collect())?)
    }
}

fn part_key(generation: u64, index: u32) -> Vec<u8> {
    [&generation.to_be_bytes()[..], &index.to_be_bytes()].concat()
}
