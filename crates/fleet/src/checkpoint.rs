//! A stored copy of live state, so that a node that starts replays only the end of the log.
//!
//! It is taken in steps while writes go on, so it holds everything up to its marks and some of what came
//! later. That is enough, because applying a write twice changes nothing. Its parts are written under a new
//! name, and count only once the manifest has that name. Of two nodes that save at once, one succeeds.

use std::sync::Arc;

use groundtrack_codec::{Effort, Segment};
use groundtrack_model::Timestamp;
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, OrderedStore, Register, Storage, Table};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::history::Buffered;
use crate::live::{Live, SignalInfo};
use crate::record::Mark;
use crate::rejected::{Rejected, RejectedLog};

const FORMAT: Format = Format(1);
/// Refused readings go into parts of about this size.
const PART_BYTES: usize = 1 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Manifest {
    /// How many checkpoints there have been.
    generation: u64,
    /// Tells apart the tries at one generation.
    attempt: u64,
    parts: u32,
    /// Empty before the first.
    marks: Vec<Mark>,
}

impl Manifest {
    fn name(&self) -> Vec<u8> {
        [self.generation.to_be_bytes(), self.attempt.to_be_bytes()].concat()
    }

    fn part_key(&self, index: u32) -> Vec<u8> {
        [&self.name()[..], &index.to_be_bytes()].concat()
    }
}

#[derive(Serialize, Deserialize)]
enum Part {
    Signals(Vec<SignalInfo>),
    /// A segment of the readings that make up some vehicles' states.
    States(#[serde(with = "serde_bytes")] Vec<u8>),
    Rejected(Vec<Rejected>),
}

pub(crate) struct Checkpoint {
    manifest: Register<Manifest>,
    store: Arc<dyn OrderedStore>,
}

impl Checkpoint {
    pub(crate) fn new(storage: &Storage) -> Self {
        Self {
            manifest: Register::new(&storage.control, "fleet/checkpoint", FORMAT),
            store: Arc::clone(&storage.ordered),
        }
    }

    /// How far it reaches in each partition. Empty if there is none yet.
    pub(crate) fn marks(&self) -> Result<Vec<Mark>> {
        Ok(self.manifest.get()?.marks)
    }

    /// Applies it, and returns its marks.
    pub(crate) fn load(&self, live: &Live, rejected: &RejectedLog) -> Result<Vec<Mark>> {
        loop {
            let manifest = self.manifest.get()?;
            match (0..manifest.parts).try_for_each(|index| self.load_part(&manifest, index, live, rejected)) {
                // It was replaced, and its parts were deleted.
                Err(_) if self.manifest.get()? != manifest => {}
                loaded => return loaded.map(|()| manifest.marks),
            }
        }
    }

    fn load_part(&self, manifest: &Manifest, index: u32, live: &Live, rejected: &RejectedLog) -> Result<()> {
        let what = format_args!("part {index} of the checkpoint of live state");
        let record = self.store.get(Table::Checkpoints, &manifest.part_key(index))?;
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
        Ok(())
    }

    /// Saves a state that has reached `marks`, unless the stored one is as far on or further anywhere.
    pub(crate) fn save(&self, live: &Live, rejected: &RejectedLog, marks: Vec<Mark>) -> Result<()> {
        let old = self.manifest.get()?;
        if old.marks == marks || old.marks.iter().zip(&marks).any(|(old, new)| old.position > new.position) {
            return Ok(());
        }
        let mut new = Manifest { generation: old.generation + 1, attempt: rand::random(), parts: 0, marks };
        let mut table = Buffered::new(&*self.store, Table::Checkpoints);
        for part in parts(live, rejected) {
            table.put(new.part_key(new.parts), FORMAT.wrap_record(&part));
            new.parts += 1;
            table.flush_if_full()?;
        }
        table.flush()?;
        let current = self.manifest.update(|current| {
            if *current == old {
                current.clone_from(&new);
            }
            current.clone()
        })?;

        // This also finds the parts of tries that failed. Those of the next generation may yet succeed.
        let keys =
            self.store.keys(Table::Checkpoints, &[0]..&(current.generation + 1).to_be_bytes(), usize::MAX)?;
        let outdated = keys.into_iter().filter(|key| !key.starts_with(&current.name()));
        Ok(self.store.write(Table::Checkpoints, outdated.map(|key| (key, None)).collect())?)
    }
}

fn parts(live: &Live, rejected: &RejectedLog) -> impl Iterator<Item = Part> {
    let states = live.export().map(|batch| {
        Part::States(groundtrack_codec::encode(
            &batch,
            std::slice::from_ref(&(0..batch.len())),
            Effort::Quick,
        ))
    });
    let mut entries = rejected.newest(Timestamp::MAX, usize::MAX);
    let refusals = std::iter::from_fn(move || {
        let mut bytes = 0;
        let oldest = std::iter::from_fn(|| {
            entries.pop_if(|_| bytes < PART_BYTES).inspect(|entry| bytes += entry.bytes())
        });
        Some(oldest.collect()).filter(|part: &Vec<_>| !part.is_empty()).map(Part::Rejected)
    });
    [Part::Signals(live.all_signals())].into_iter().chain(states).chain(refusals)
}
