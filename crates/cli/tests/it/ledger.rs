//! Load whose every reading is accounted for.
//!
//! Each writer sends numbered batches for vehicles of its own, one after another. An acknowledged batch must
//! be there, whole and once. One that got no answer may be there, whole, or not at all.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use crate::harness::{Client, wait_until};

const WRITERS: usize = 3;
const VEHICLES: u64 = 4;
const ROWS: u64 = 100;
const FIRST_SECOND: u64 = 1_700_000_000;

#[derive(Default)]
pub(crate) struct Ledger([Account; WRITERS]);

#[derive(Default)]
struct Account {
    sent: u64,
    acknowledged: BTreeSet<u64>,
}

/// Hard to compress, so that disks fill.
fn value(row: u64) -> u64 {
    row.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1
}

impl Account {
    /// Sends a batch, and returns its status if there was an answer.
    fn send(&mut self, writer: usize, client: &Client) -> Option<u16> {
        let (batch, mut body) = (self.sent, String::new());
        self.sent += 1;
        for (vehicle, row) in (0..VEHICLES)
            .flat_map(|vehicle| (batch * ROWS..(batch + 1) * ROWS).map(move |row| (vehicle, row)))
        {
            writeln!(
                body,
                "m,id=w{writer}v{vehicle} row={row}i,value={}i {}",
                value(row),
                FIRST_SECOND + row
            )
            .unwrap();
        }
        let status = client.try_send("POST /write", &[], body).ok()?.status;
        self.acknowledged.extend((status == 204).then_some(batch));
        Some(status)
    }
}

impl Ledger {
    /// Writes, through the clients in turn, for as long as `meanwhile` runs. That can wait for a number of
    /// further batches to be acknowledged.
    pub(crate) fn load(&mut self, clients: &[&Client], meanwhile: impl FnOnce(&dyn Fn(usize))) {
        let (acknowledged, running) = (&AtomicUsize::new(0), Arc::new(()));
        std::thread::scope(|threads| {
            for (writer, account) in self.0.iter_mut().enumerate() {
                let (running, mut clients) = (Arc::downgrade(&running), clients.iter().cycle());
                threads.spawn(move || {
                    while let Some(client) = clients.next().filter(|_| running.strong_count() > 0) {
                        acknowledged.fetch_add((account.send(writer, client) == Some(204)).into(), Relaxed);
                    }
                });
            }
            meanwhile(&|batches| {
                let goal = acknowledged.load(Relaxed) + batches;
                wait_until("enough batches are acknowledged", || acknowledged.load(Relaxed) >= goal);
            });
            // A panic drops it too, so that the writers never outlive the test.
            drop(running);
        });
    }

    /// Writes until `batches` are acknowledged, and calls `interrupt` with the writers still going.
    pub(crate) fn load_until(&mut self, client: &Client, batches: usize, interrupt: impl FnOnce()) {
        self.load(&[client], |wait_for_batches| {
            wait_for_batches(batches);
            interrupt();
        });
    }

    /// Sends one batch, and returns its status.
    pub(crate) fn send_one(&mut self, client: &Client) -> u16 {
        self.0[0].send(0, client).unwrap()
    }

    /// Reads every track and state, and returns how many acknowledged batches are missing.
    pub(crate) fn count_lost(&self, client: &Client) -> usize {
        self.audit(client, |stored| {
            assert!(stored.iter().all(|batches| *batches == stored[0]), "a batch was stored in part");
        })
    }

    /// The same for a cluster, where a batch that got no answer may be there for only some of its vehicles.
    pub(crate) fn count_lost_by_vehicle(&self, client: &Client) -> usize {
        self.audit(client, |_| ())
    }

    fn audit(&self, client: &Client, check: impl Fn(&[BTreeSet<u64>])) -> usize {
        let mut lost = 0;
        for (writer, account) in self.0.iter().enumerate() {
            let stored: Vec<_> =
                (0..VEHICLES).map(|vehicle| batches_of(client, &format!("w{writer}v{vehicle}"))).collect();
            check(&stored);
            assert!(stored.iter().flatten().all(|&batch| batch < account.sent));
            lost += account
                .acknowledged
                .iter()
                .filter(|batch| stored.iter().any(|own| !own.contains(batch)))
                .count();
        }
        lost
    }
}

fn batches_of(client: &Client, vehicle: &str) -> BTreeSet<u64> {
    let reply =
        client.get(&format!("/v1/vehicles/{vehicle}/track?format=csv&signals=row,value&versions=true"));
    if reply.status == 404 {
        return BTreeSet::new();
    }
    let row = |line: &str| {
        let numbers: Vec<u64> = line.split(',').skip(2).map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(numbers, [numbers[0], value(numbers[0])]);
        numbers[0]
    };
    let rows: Vec<u64> = reply.expect(200).text.lines().skip(1).map(row).collect();
    let batches: BTreeSet<u64> = rows.iter().map(|row| row / ROWS).collect();
    assert!(
        batches.iter().flat_map(|batch| batch * ROWS..(batch + 1) * ROWS).eq(rows.iter().copied()),
        "rows are missing or doubled"
    );
    assert_eq!(
        client.json(&format!("/v1/vehicles/{vehicle}"))["row"],
        json!(rows.last()),
        "the state is not the last row"
    );
    batches
}
