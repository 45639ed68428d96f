//! Giving back the space of deleted cells, which each region's server does.

use std::sync::Arc;

use prost::Message;

use crate::admin::POLL;
use crate::connection::Method;
use crate::regions::specifier;
use crate::{Region, Result, Table, wire};

/// A compaction shows only once it has left its queue, so the table must seem idle this often in a row.
const IDLE_POLLS: usize = 10;

impl Table {
    /// Writes every region's memory to files, rewrites those as one, and waits until that is done.
    /// A region that is already being flushed keeps its newest cells in memory.
    pub fn compact(&self) -> Result<()> {
        let regions = self.regions()?;
        for region in &regions {
            self.ask_server::<()>(region, "FlushRegion", None)?;
            self.ask_server::<()>(region, "CompactRegion", Some(true))?;
        }
        let mut idle_polls = 0;
        while idle_polls < IDLE_POLLS {
            std::thread::sleep(POLL);
            idle_polls += 1;
            for region in &regions {
                if self.ask_server::<wire::RegionStatus>(region, "GetRegionInfo", Some(true))?.compaction != 0
                {
                    idle_polls = 0;
                }
            }
        }
        Ok(())
    }

    /// `option` asks for a major compaction, or for the state of one.
    fn ask_server<Reply: Message + Default>(
        &self,
        region: &Region,
        method: &'static str,
        option: Option<bool>,
    ) -> Result<Reply> {
        let call = |region: &Arc<Region>| {
            let request = wire::RegionRequest { region: specifier(&region.name), option };
            self.client.call(&region.server, Method("AdminService", method), &request, &[])
        };
        Ok(self.client.retry(|| self.at_row(region.start(), call))?.0)
    }
}
