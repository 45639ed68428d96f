//! Which log belongs to a namespace's tables. Positions in one log mean nothing in another, so that is fixed at
//! the first start.

use std::sync::Arc;

use groundtrack_storage::{ControlStore, Error, Register, Result};
use serde::{Deserialize, Serialize};

use crate::FORMAT;
use crate::kafka::Kafka;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Layout {
    HBase,
    Kafka { cluster: String, partitions: usize },
}

impl Layout {
    /// The layout that is stored. Of several nodes that start at once, the first decides.
    pub(crate) fn settle(control: &Arc<dyn ControlStore>, kafka: Option<&Kafka>) -> Result<Self> {
        let register = Register::<Option<Self>>::new(control, "cluster/layout", FORMAT);
        if let Some(stored) = register.get()? {
            return Ok(stored);
        }
        let mut new = Some(Self::HBase);
        if let Some(kafka) = kafka {
            let (cluster, partitions) = (kafka.cluster_id()?, kafka.create_log()?);
            // Two sets of tables on one log would each get only some of its partitions.
            new = (!kafka.is_log_used(partitions)?).then_some(Self::Kafka { cluster, partitions });
        }
        let stored = register.update(|stored| {
            *stored = stored.take().or_else(|| new.clone());
            stored.clone()
        })?;
        let advice = "these tables are new, and Kafka has the log of others under the same --namespace; choose \
                      another, or delete that groundtrack_log topic if its tables are gone";
        stored.ok_or_else(|| Error::Refused(advice.into()))
    }
}
