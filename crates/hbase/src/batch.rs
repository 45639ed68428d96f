//! Gets and mutations. A batch goes to all of its servers at once, and only what failed is sent again.

use std::collections::BTreeMap;
use std::sync::Arc;

use prost::Message;

use crate::cell::take_row;
use crate::connection::Method;
use crate::regions::specifier;
use crate::{Error, Mutation, Region, Result, Row, Table, wire};

const MULTI: Method = Method("ClientService", "Multi");
const MUTATE: Method = Method("ClientService", "Mutate");
/// Servers warn of calls with over 5,000 rows, and can be set to refuse them.
const CALL_ROWS_MAX: usize = 4096;
/// A call takes no further row once it has this much.
const CALL_BYTES: usize = 8 << 20;

/// How far a write has come when it is acknowledged.
#[derive(Clone, Copy, Debug)]
pub enum Durability {
    /// The memory of the data nodes that hold the server's log: `SYNC_WAL`, HBase's default.
    Replicas = 3,
    /// Their disks: `FSYNC_WAL`.
    Disk = 4,
}

/// One column of one row.
#[derive(Clone, Debug)]
pub struct Get(wire::Get);

impl Get {
    /// Asks for a column's newest value.
    pub fn new(row: &[u8], family: &[u8], qualifier: &[u8]) -> Self {
        let column = wire::Column { family: family.into(), qualifiers: vec![qualifier.into()] };
        Self(wire::Get { row: row.into(), columns: vec![column] })
    }
}

impl Mutation {
    fn message(&self, durability: Durability) -> wire::Mutation {
        const PUT: i32 = 2;
        const DELETE: i32 = 3;
        let kind = if self.is_deletion { DELETE } else { PUT };
        wire::Mutation {
            row: self.row.clone(),
            kind,
            durability: durability as i32,
            cell_count: self.cell_count,
        }
    }
}

#[derive(Clone, Copy)]
enum Operation<'a> {
    Get(&'a Get),
    Mutate(&'a Mutation, Durability),
}

impl<'a> Operation<'a> {
    fn row(self) -> &'a [u8] {
        match self {
            Self::Get(get) => &get.0.row,
            Self::Mutate(mutation, _) => &mutation.row,
        }
    }

    fn cells(self) -> &'a [u8] {
        if let Self::Mutate(mutation, _) = self { &mutation.cells } else { &[] }
    }

    fn action(self, index: usize) -> wire::Action {
        let (get, mutation) = match self {
            Self::Get(get) => (Some(get.0.clone()), None),
            Self::Mutate(mutation, durability) => (None, Some(mutation.message(durability))),
        };
        wire::Action { index: index as u32, mutation, get }
    }
}

/// An operation's place in its batch, and where it is sent.
type Routed = (usize, Arc<Region>);

impl Table {
    /// The cell that each get finds. They are not read at one moment.
    pub fn get(&self, gets: &[Get]) -> Result<Vec<Option<crate::Cell>>> {
        let rows = self.run(&gets.iter().map(Operation::Get).collect::<Vec<_>>())?;
        Ok(rows.into_iter().map(|mut row| row.pop()).collect())
    }

    /// Applies mutations in any order, each perhaps more than once. After an error, any may be applied.
    pub fn write(&self, mutations: &[Mutation], durability: Durability) -> Result<()> {
        let operations = mutations.iter().map(|mutation| Operation::Mutate(mutation, durability));
        self.run(&operations.collect::<Vec<_>>()).map(drop)
    }

    /// Applies a mutation, durably, only if a column of its row has a value, and says whether it had.
    /// An empty value also stands for none. It is never sent twice, so after an error the outcome is unknown.
    pub fn write_if(
        &self,
        mutation: &Mutation,
        family: &[u8],
        qualifier: &[u8],
        value: &[u8],
    ) -> Result<bool> {
        const EQUAL: i32 = 2;
        let comparator = wire::BinaryComparator { comparable: wire::Comparable { value: value.into() } };
        let name = "org.apache.hadoop.hbase.filter.BinaryComparator".into();
        let condition = wire::Condition {
            row: mutation.row.clone(),
            family: family.into(),
            qualifier: qualifier.into(),
            comparison: EQUAL,
            comparator: wire::Named { name, value: comparator.encode_to_vec() },
        };
        let send = |region: &Arc<Region>| {
            let request = wire::MutateRequest {
                region: specifier(&region.name),
                mutation: mutation.message(Durability::Disk),
                condition: condition.clone(),
            };
            self.client.call::<wire::MutateResponse>(&region.server, MUTATE, &request, &[&mutation.cells])
        };
        Ok(self.client.at_most_once(|| self.at_row(&mutation.row, send))?.0.is_processed)
    }

    fn run(&self, operations: &[Operation<'_>]) -> Result<Vec<Row>> {
        let mut results: Vec<Option<Row>> = vec![None; operations.len()];
        self.client.retry(|| {
            let mut servers: BTreeMap<String, Vec<Routed>> = BTreeMap::new();
            for index in (0..operations.len()).filter(|&index| results[index].is_none()) {
                let region = self.locate(operations[index].row())?;
                match servers.get_mut(&region.server) {
                    Some(share) => share.push((index, region)),
                    None => drop(servers.insert(region.server.clone(), vec![(index, region)])),
                }
            }
            let mut failure: Option<Error> = None;
            let answers = in_parallel(servers.into_values(), |share| self.send_share(operations, share));
            for (rows, error) in answers {
                for (index, row) in rows {
                    results[index] = Some(row);
                }
                failure = failure.into_iter().chain(error).min_by_key(Error::is_transient);
            }
            failure.map_or(Ok(()), Err)
        })?;
        results.into_iter().map(|row| row.ok_or(Error::Malformed)).collect()
    }

    /// Sends one server its operations, in calls of bounded size, until one of those has a failure.
    fn send_share(
        &self,
        operations: &[Operation<'_>],
        mut share: Vec<Routed>,
    ) -> (Vec<(usize, Row)>, Option<Error>) {
        share.sort_by(|(_, left), (_, right)| left.start().cmp(right.start()));
        let (mut rest, mut rows) = (&share[..], Vec::new());
        while !rest.is_empty() {
            let mut bytes = 0;
            let fits = |(index, _): &&Routed| {
                let has_room = bytes < CALL_BYTES;
                bytes += operations[*index].cells().len();
                has_room
            };
            let call;
            (call, rest) = rest.split_at(rest.iter().take(CALL_ROWS_MAX).take_while(fits).count());
            if let Err(error) = self.send_call(operations, call, &mut rows) {
                for (_, region) in &share {
                    self.forget(region);
                }
                return (rows, Some(error));
            }
        }
        (rows, None)
    }

    /// Adds the rows of the operations that succeed. The call, a region or one operation can each fail.
    fn send_call(
        &self,
        operations: &[Operation<'_>],
        call: &[Routed],
        rows: &mut Vec<(usize, Row)>,
    ) -> Result<()> {
        let region_action = |routed: &[Routed]| wire::RegionAction {
            region: specifier(&routed[0].1.name),
            actions: routed.iter().map(|&(index, _)| operations[index].action(index)).collect(),
        };
        let regions =
            call.chunk_by(|(_, left), (_, right)| left.name == right.name).map(region_action).collect();
        let cells: Vec<_> = call.iter().map(|&(index, _)| operations[index].cells()).collect();
        let (reply, mut cells): (wire::MultiResponse, _) =
            self.client.call(&call[0].1.server, MULTI, &wire::MultiRequest { regions }, &cells)?;

        let mut exceptions = Vec::new();
        for region in reply.regions {
            exceptions.extend(region.exception);
            for wire::ActionResult { index, row, exception } in region.actions {
                match (exception, index as usize) {
                    (Some(exception), _) => exceptions.push(exception),
                    (None, index) if index < operations.len() => {
                        rows.push((
                            index,
                            take_row(&mut cells, row.map_or(0, |row| row.cell_count as usize))?,
                        ));
                    }
                    (None, _) => return Err(Error::Malformed),
                }
            }
        }
        let error =
            |thrown: wire::Named| Error::remote(&thrown.name, &String::from_utf8_lossy(&thrown.value), false);
        exceptions.into_iter().map(error).min_by_key(Error::is_transient).map_or(Ok(()), Err)
    }
}

/// The first job runs on this thread, so that a batch for one server starts none.
fn in_parallel<Job: Send, T: Send>(
    mut jobs: impl Iterator<Item = Job>,
    work: impl Fn(Job) -> T + Sync,
) -> Vec<T> {
    let (first, work) = (jobs.next(), &work);
    std::thread::scope(|threads| {
        let others: Vec<_> = jobs.map(|job| threads.spawn(move || work(job))).collect();
        let others = others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        first.map(work).into_iter().chain(others).collect()
    })
}
