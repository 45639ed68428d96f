//! Power cuts, failed syncs, and full and slow disks. All are real, and so need root or `strace`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use crate::harness::{Outcome, Server, Store, wait_until};
use crate::ledger::Ledger;

fn run(folder: &Path, line: &str) {
    let mut words = line.split(' ');
    Outcome::of(Command::new(words.next().unwrap()).args(words).current_dir(folder)).success();
}

/// A file system in the scratch folder, which then holds the store's data folder.
struct Mount(PathBuf);

impl Mount {
    fn new(store: &mut Store, name: &str, source: &str) -> Self {
        let point = store.scratch.path().join(name);
        fs::create_dir(&point).unwrap();
        run(store.scratch.path(), &format!("mount {source} {name}"));
        store.data = point.join("data");
        Self(point)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        drop(Command::new("umount").arg("--lazy").arg(&self.0).status());
    }
}

/// Tampers with a running server's syncs.
struct Tamper(Child);

impl Tamper {
    fn with(server: &Server, injection: &str) -> Self {
        let arguments = format!(
            "-f -qq -o /dev/null -p {} -e trace=fsync,fdatasync -e inject=fsync,fdatasync:{injection}",
            server.id()
        );
        let strace = Command::new("strace").args(arguments.split(' ')).spawn().unwrap();
        let is_traced = |task: fs::DirEntry| {
            fs::read_to_string(task.path().join("status"))
                .is_ok_and(|status| !status.contains("TracerPid:\t0"))
        };
        wait_until("strace has attached", || {
            fs::read_dir(format!("/proc/{}/task", server.id())).unwrap().flatten().all(is_traced)
        });
        Self(strace)
    }
}

impl Drop for Tamper {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// A kill leaves the page cache, and so cannot show a missing sync. A copy of a mounted image holds only
/// what reached the device.
fn lost_in_a_power_cut(batches: usize, syncs_work: bool) -> usize {
    let (mut store, mut ledger) = (Store::new(), Ledger::default());
    run(store.scratch.path(), "truncate -s 256M disk.img");
    run(store.scratch.path(), "mkfs.ext4 -q disk.img");
    let _live = Mount::new(&mut store, "live", "-o loop,commit=600 disk.img");
    let server = store.serve(if syncs_work { "--recent-mib 1" } else { "" });
    let _tamper = (!syncs_work).then(|| Tamper::with(&server, "retval=0"));
    let client = server.client.clone();
    ledger.load_until(&client, batches, || drop(server));
    run(store.scratch.path(), "cp --sparse=always disk.img cut.img");

    let _after = Mount::new(&mut store, "after", "-o loop cut.img");
    store.run("check").success();
    ledger.count_lost(&store.serve(""))
}

#[test]
#[ignore = "needs root"]
fn a_power_cut_loses_nothing_acknowledged() {
    for batches in [1, 30, 70, 300, 600] {
        assert_eq!(lost_in_a_power_cut(batches, true), 0, "after {batches} batches");
    }
}

#[test]
#[ignore = "needs root and strace"]
fn the_same_power_cut_loses_data_when_syncs_are_skipped() {
    assert!(lost_in_a_power_cut(30, false) > 0);
}

#[test]
#[ignore = "needs strace"]
fn one_failed_sync_stops_acknowledgements_until_a_restart_but_not_reads() {
    let (store, mut ledger) = (Store::new(), Ledger::default());
    let server = store.serve("");
    let _tamper = Tamper::with(&server, "error=EIO:when=3");
    assert_eq!([(); 5].map(|()| ledger.send_one(&server)), [204, 204, 503, 503, 503]);
    assert!(server.get("/health").expect(503).text.contains("restart"));
    assert_eq!(ledger.count_lost(&server), 0);
    drop(server);

    let server = store.serve("");
    assert_eq!((ledger.send_one(&server), ledger.count_lost(&server)), (204, 0));
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_stops_acknowledgements_until_there_is_room_but_not_reads() {
    let (mut store, mut ledger) = (Store::new(), Ledger::default());
    let disk = Mount::new(&mut store, "small", "-t tmpfs -o size=24m tmpfs");
    fs::write(disk.0.join("ballast"), vec![1; 22 << 20]).unwrap();
    let server = store.serve("--recent-mib 1");
    wait_until("the disk is full", || ledger.send_one(&server) == 503);
    drop(fs::write(disk.0.join("rest"), vec![1; 2 << 20]));
    assert_eq!(ledger.send_one(&server), 503);
    assert!(server.get("/health").expect(503).text.contains("is full"));
    assert_eq!(ledger.count_lost(&server), 0);

    drop(server);
    drop(fs::write(disk.0.join("more"), vec![1; 2 << 20]));
    let server = store.serve("--recent-mib 1");
    assert_eq!(ledger.count_lost(&server), 0);
    fs::remove_file(disk.0.join("ballast")).unwrap();
    wait_until("writes resume", || ledger.send_one(&server) == 204 && server.get("/health").status == 200);
    store.run("compact").success();
    assert_eq!(ledger.count_lost(&server), 0);
}

#[test]
#[ignore = "needs strace"]
fn a_flood_on_a_slow_disk_gets_503_and_not_more_memory() {
    let store = Store::new();
    let server = store.serve("--recent-mib 8");
    let _tamper = Tamper::with(&server, "delay_enter=300ms");
    let line = |row| format!("m,id=v{} a={row}i,b=1i,c=1i {}\n", row % 100, 1_700_000_000 + row);
    let body: String = (0..200_000).map(line).collect();
    let replies: Vec<_> = std::thread::scope(|threads| {
        let flood = |_| threads.spawn(|| [(); 8].map(|()| server.send("POST /write", &[], &body)));
        (0..64).map(flood).collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let (accepted, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 204);
    assert!(!accepted.is_empty() && !refused.is_empty());
    assert!(refused.iter().all(|reply| reply.status == 503 && reply.headers.contains_key("retry-after")));
    let sent_mib = (replies.len() * body.len()) as u64 >> 20;
    println!("held {} MiB of {sent_mib}", server.peak_mib());
    assert!(server.peak_mib() < sent_mib / 2);
    assert_eq!(server.column("/v1/vehicles/v7/track", "a").as_array().unwrap().len(), 2000);
}
