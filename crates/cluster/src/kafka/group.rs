//! The consumer group that divides the log's partitions among the nodes.
//!
//! Its consumer only holds the node's place, and its partitions stay paused. The node reads them apart, from
//! where HBase says that their history ends. A node that waits for HBase therefore stays a member, and offsets
//! that were lost or reset do no harm.

use std::collections::BTreeSet;
use std::sync::Arc;

use groundtrack_storage::{Group, Partition, Position, Result};
use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};

use super::topics::LOG;
use super::{Context, Kafka, POLL, TIMEOUT, log};
use crate::background::Running;
use crate::{Background, Role};

const NAME: &str = "groundtrack_nodes";

struct Membership {
    member: Arc<Member>,
    _poller: Background,
}

struct Member {
    consumer: BaseConsumer<Context>,
    group: String,
    topic: String,
    owned: Mutex<BTreeSet<Partition>>,
}

impl Kafka {
    pub(crate) fn group(&self, role: Role, partitions: usize) -> Result<Arc<dyn Group>> {
        let [group, topic] = [NAME, LOG].map(|name| self.options.namespace.name(name));
        let consumer =
            self.clients.consumer(&group, self.clients.context(), &[("statistics.interval.ms", "0")])?;
        let member = Arc::new(Member { consumer, group, topic, owned: Mutex::default() });
        let polling = Arc::clone(&member);
        let poller =
            Background::start("group", move |running| polling.keep_place(role, partitions, &running));
        Ok(Arc::new(Membership { member, _poller: poller }))
    }
}

impl Member {
    fn keep_place(&self, role: Role, partitions: usize, running: &Running) {
        while (role == Role::Guest && !self.is_group_empty())
            || self.consumer.subscribe(&[&self.topic]).is_err()
        {
            if !running.after(10 * POLL) {
                return;
            }
        }
        while running.still() {
            // The context has reported any error, and a message that slipped through is not wanted here.
            drop(self.consumer.poll(POLL));
            let Ok(assignment) = self.consumer.assignment() else { continue };
            let assigned = assignment.elements().into_iter().map(|element| element.partition() as usize);
            // Partitions that were added to the topic later are never written.
            let owned: BTreeSet<_> = assigned.filter(|&partition| partition < partitions).collect();
            if owned != *self.owned.lock() && self.consumer.pause(&assignment).is_ok() {
                if role == Role::Node {
                    tracing::info!(
                        "this node now seals {} of the log's {partitions} partitions",
                        owned.len()
                    );
                }
                *self.owned.lock() = owned;
            }
        }
    }

    fn is_group_empty(&self) -> bool {
        let found = self.consumer.fetch_group_list(Some(&self.group), TIMEOUT);
        found.is_ok_and(|found| found.groups().iter().all(|group| group.members().is_empty()))
    }
}

impl Group for Membership {
    fn owned(&self) -> BTreeSet<Partition> {
        self.member.owned.lock().clone()
    }

    fn commit(&self, positions: &[(Partition, Position)]) {
        let offsets = log::offsets(&self.member.topic, positions.iter().copied());
        // It fails while partitions move, and the next seal commits again.
        drop(self.member.consumer.commit(&offsets, CommitMode::Async));
    }
}
