//! SIGKILL and SIGTERM under load, against a ledger.

use std::process::Stdio;
use std::time::Duration;

use rand::prelude::*;

use crate::harness::Store;
use crate::ledger::Ledger;

#[test]
fn nothing_acknowledged_is_lost_or_doubled_by_kills() {
    let seed = std::env::var("KILL_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("KILL_SEED={seed}");
    let (store, mut ledger, mut random) = (Store::new(), Ledger::default(), StdRng::seed_from_u64(seed));
    for round in 0..25 {
        // With so little memory, most kills land in a seal, a checkpoint or a merge.
        let server = store.serve("--recent-mib 1");
        if round % 6 == 5 {
            assert_eq!(ledger.count_lost(&server), 0, "round {round}");
        }
        let client = server.client.clone();
        ledger.load_until(&client, random.random_range(1..60), || drop(server));

        let mut recovering =
            store.command("serve --listen 127.0.0.1:0").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.random_range(0..20_000)));
        recovering.kill().and_then(|()| recovering.wait()).unwrap();
    }
    assert!(store.run("check").success().starts_with("no damage"));
    store.run("compact").success();
    assert_eq!(ledger.count_lost(&store.serve("")), 0);
}

#[test]
fn sigterm_under_load_is_a_clean_stop() {
    let (store, mut ledger) = (Store::new(), Ledger::default());
    let server = store.serve("--recent-mib 1");
    let client = server.client.clone();
    ledger.load_until(&client, 50, || assert!(server.terminate().success()));
    assert!(!store.data.join(".server.json").exists());
    assert_eq!(ledger.count_lost(&store.serve("")), 0);
}
