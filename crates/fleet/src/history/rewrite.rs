//! Seals and merges. Each writes a stream of rows as chunks and one block, and then publishes the block.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use groundtrack_model::Batch;
use groundtrack_storage::{self as storage, Partition};

use super::block::Block;
use super::manifest::{Compaction, Lane};
use super::writer::{Purpose, Writer};
use super::{History, MergeStream, Step, Urgency, policy};
use crate::record::Mark;
use crate::{Error, Result, spread};

impl History {
    /// Stores every write of a stretch of a partition, which starts no later than its history ends.
    pub(crate) fn seal(&self, partition: Partition, batches: Vec<Arc<Batch>>, end: Mark) -> Result<()> {
        let stream = MergeStream::of(batches, self.versions_max);
        self.rewrite(partition, stream, Purpose::Seal(end), &[], &AtomicBool::new(false))
    }

    /// The rows of the merge that a partition is due, and how urgent it is.
    pub(crate) fn due(&self, partition: Partition, urgency: Urgency) -> Result<Option<(usize, Urgency)>> {
        let (manifest, blocks) = self.shards[partition].current()?;
        let is_asked = matches!(manifest.compaction, Compaction::Wanted(_));
        let urgency = if is_asked { Urgency::Everything } else { urgency };
        let rows: usize =
            policy::choose(blocks, |block| block.rows(), urgency).iter().map(|block| block.rows()).sum();
        Ok((rows > 0 || is_asked).then_some((rows, urgency)))
    }

    /// Merges the blocks that are due, and says whether any were.
    pub(crate) fn merge(
        &self,
        partition: Partition,
        urgency: Urgency,
        stopping: &AtomicBool,
    ) -> Result<bool> {
        let shard = &self.shards[partition];
        let _merging = shard.merging.lock();
        let (manifest, blocks) = shard.current()?;
        let inputs = policy::choose(blocks, |block| block.rows(), urgency);
        let stream =
            MergeStream::new(inputs.iter().flat_map(|block| block.sources()).collect(), self.versions_max);
        let purpose = if urgency == Urgency::Everything { Purpose::Compact } else { Purpose::Merge };
        let names: Vec<u64> = inputs.iter().map(|block| block.name).collect();
        if !names.is_empty() {
            self.rewrite(partition, stream, purpose, &names, stopping)?;
        }
        if purpose == Purpose::Compact && matches!(manifest.compaction, Compaction::Wanted(_)) {
            shard.manifest.update(|now| {
                // A request that has come since may be for rows that this merge did not have.
                if now.compaction == manifest.compaction {
                    now.compaction = Compaction::Done;
                }
            })?;
        }
        Ok(!names.is_empty())
    }

    /// Tells whoever waits for a compaction why there will be none.
    pub(crate) fn refuse_compaction(&self, partition: Partition, cause: &Error) -> Result<()> {
        Ok(self.shards[partition].manifest.update(|manifest| {
            if matches!(manifest.compaction, Compaction::Wanted(_)) {
                manifest.compaction = Compaction::Failed(cause.to_string());
            }
        })?)
    }

    /// Leaves a request for the partition's owner to merge all of it.
    pub(crate) fn ask_for_compaction(&self, partition: Partition) -> Result<()> {
        Ok(self.shards[partition]
            .manifest
            .update(|manifest| manifest.compaction = Compaction::Wanted(rand::random()))?)
    }

    pub(crate) fn is_compacted(&self, partition: Partition) -> Result<bool> {
        match self.shards[partition].manifest.get()?.compaction {
            Compaction::Failed(cause) => Err(storage::Error::Refused(cause).into()),
            state => Ok(state == Compaction::Done),
        }
    }

    fn rewrite(
        &self,
        partition: Partition,
        stream: MergeStream,
        purpose: Purpose,
        inputs: &[u64],
        stopping: &AtomicBool,
    ) -> Result<()> {
        let (shard, name) = (&self.shards[partition], spread::block_name(partition, self.shards.len()));
        let (lane, end) =
            if let Purpose::Seal(end) = purpose { (Lane::Seal, end) } else { (Lane::Merge, Mark::default()) };
        let garbage = shard.manifest.update(|manifest| {
            manifest.reserve(lane, name);
            manifest.garbage.clone()
        })?;
        // Otherwise each new try would leave more pages on a disk that is full or a store that is damaged.
        shard.collect(&garbage)?;

        let mut block = Block::new(name);
        let written = self.feed(stream, Writer::new(self, purpose, &mut block), stopping);
        let (is_published, has_inputs, garbage) = shard.manifest.update(|manifest| {
            let has_inputs = inputs.iter().all(|input| manifest.blocks.contains(input));
            let is_published = written.is_ok() && manifest.publish(name, block.rows() > 0, inputs);
            if is_published {
                manifest.sealed = manifest.sealed.max(end);
            } else {
                manifest.abandon(name);
            }
            (is_published, has_inputs, manifest.garbage.clone())
        })?;
        if is_published && block.rows() > 0 {
            let mut known = shard.known.write();
            known.retain(|block| !inputs.contains(&block.name));
            known.push(Arc::new(block));
        }
        let collected = shard.collect(&garbage);
        match written {
            // An input that another node has merged away is missing, and yet nothing is damaged.
            Err(error) if has_inputs => Err(error),
            _ if is_published => collected,
            _ => Err(Error::Superseded),
        }
    }

    fn feed(&self, mut stream: MergeStream, mut writer: Writer<'_>, stopping: &AtomicBool) -> Result<()> {
        while !stopping.load(Relaxed) {
            match self.step(&mut stream, writer.rows())? {
                Step::Merged => writer.write_some()?,
                Step::Finished => return writer.finish(),
                Step::Gone(place) => return Err(place.missing().into()),
            }
        }
        Err(Error::Stopping)
    }
}
