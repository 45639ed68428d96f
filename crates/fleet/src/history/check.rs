//! Decodes every page and chunk.

use groundtrack_storage::Table;

use super::shard::Shard;
use super::{History, LISTING_KEYS, Place};
use crate::CheckReport;

impl History {
    pub(crate) fn check(&self, report: &mut CheckReport) {
        self.shards.iter().for_each(|shard| self.check_blocks(shard, report));
        let [mut from, end] = [0, 0xff].map(|byte| vec![byte; 3 + Table::CHUNK_COLUMN_BYTES]);
        loop {
            let keys = self.store.keys(Table::Chunks, &from..&end, LISTING_KEYS).map_err(Into::into);
            let mut keys = report.note(keys).unwrap_or_default();
            keys.retain(|key| *key != from);
            let Some(last) = keys.last() else { return };
            from.clone_from(last);
            for chunk in keys.iter().filter_map(|key| self.read(Table::Chunks, key).transpose()) {
                report.chunks += 1;
                report.count(chunk);
            }
        }
    }

    fn check_blocks(&self, shard: &Shard, report: &mut CheckReport) {
        let _merging = shard.merging.lock();
        let (_, blocks) = report.note(shard.current()).unwrap_or_default();
        for block in blocks {
            report.blocks += 1;
            // By another node.
            let is_merged_away = || shard.manifest.get().is_ok_and(|now| !now.blocks.contains(&block.name));
            for key in block.page_keys() {
                match self.read(Table::Blocks, &key).transpose() {
                    Some(page) => report.count(page),
                    None if is_merged_away() => break,
                    None => report.count(Err(Place::Stored(Table::Blocks, key).missing().into())),
                }
            }
        }
    }
}
