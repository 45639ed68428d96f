//! What every back end must do. Each case gets a way to open the same, at first empty, storage many times.

use groundtrack_storage::{Position, Storage, Table};

type Open<'a> = &'a dyn Fn() -> Storage;

fn records_after(storage: &Storage, from: Position) -> Vec<(Vec<u8>, Position)> {
    let mut records = Vec::new();
    let mut collect = |record: &[u8], position| {
        records.push((record.to_vec(), position));
        Ok(())
    };
    storage.log.replay(from, &mut collect).unwrap();
    records
}

fn the_log_replays_from_any_position(open: Open) {
    let storage = open();
    let records = [b"first".to_vec(), vec![], vec![7; 9 << 20], b"last".to_vec()];
    let appended =
        records.map(|record| (storage.log.append(&record).unwrap(), record)).map(|(at, record)| (record, at));
    drop(storage);
    let storage = open();
    assert!(records_after(&storage, Position::default()) == appended);
    assert!(records_after(&storage, appended[1].1) == appended[2..]);
    assert!(storage.log.append(b"more").unwrap() > appended[3].1);
}

fn the_slowest_cursor_keeps_its_records(open: Open) {
    let storage = open();
    let positions: Vec<_> = (0..5).map(|index| storage.log.append(&vec![index; 5 << 20]).unwrap()).collect();
    storage.log.commit(&[("slow", positions[2])]).unwrap();
    storage.log.commit(&[("fast", positions[4])]).unwrap();
    drop(storage);
    let storage = open();
    assert_eq!(storage.log.cursor("fast"), positions[4]);
    let kept = records_after(&storage, storage.log.cursor("slow"));
    assert_eq!(kept.iter().map(|(record, _)| record[0]).collect::<Vec<_>>(), [3, 4]);
}

fn keys_are_ordered_and_deletions_last(open: Open) {
    let value = |key: u8| vec![key; 100 * usize::from(key)];
    // Each round reopens, so that later writes must win over those of an earlier process.
    for round in 0..10 {
        let puts = (0..10).rev().map(|index| 10 * round + index).map(|key| (vec![key], Some(value(key))));
        let deletions = (0..10 * round).filter(|key| key % 3 == 0).map(|key| (vec![key], None));
        open().ordered.write(Table::Blocks, puts.chain(deletions).collect()).unwrap();
    }
    let store = open().ordered;
    store.reclaim().unwrap();
    let keys = store.keys(Table::Blocks, &[10]..&[20], 100).unwrap().concat();
    assert_eq!(keys, [10, 11, 13, 14, 16, 17, 19]);
    assert_eq!(store.keys(Table::Blocks, &[10]..&[20], 2).unwrap().concat(), [10, 11]);
    assert_eq!(store.get(Table::Blocks, &[50]).unwrap(), Some(value(50)));
    assert_eq!(store.get(Table::Blocks, &[51]).unwrap(), None);
    assert_eq!(store.get(Table::Chunks, &[50]).unwrap(), None);
    assert!(store.verify().is_empty());
}

fn a_row_changes_at_once(open: Open) {
    let store = open().ordered;
    let key = |column: u8| [&b"row"[..], &[column; Table::CHUNK_COLUMN_BYTES]].concat();
    store.write(Table::Chunks, vec![(key(40), Some(vec![0; 2000]))]).unwrap();
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| {
            for column in (0..40).rev() {
                let replacement = vec![(key(column), Some(vec![0; 2000])), (key(column + 1), None)];
                store.write(Table::Chunks, replacement).unwrap();
            }
        });
        while !writer.is_finished() {
            assert_eq!(store.keys(Table::Chunks, b"row"..b"rox", 100).unwrap().len(), 1);
        }
    });
}

fn control_records_are_replaced_and_scanned(open: Open) {
    for value in 0..8 {
        let records = ["a/2", "a/1", "b/1"].map(|key| (key.to_owned(), Some(vec![value])));
        open().control.write(records.into()).unwrap();
    }
    let mut found = Vec::new();
    let mut collect = |key: &str, value: &[u8]| {
        found.push(format!("{key}={value:?}"));
        Ok(())
    };
    open().control.scan("a/", &mut collect).unwrap();
    assert_eq!(found, ["a/1=[7]", "a/2=[7]"]);
}

fn one_racer_wins_a_compare_and_set(open: Open) {
    let control = &open().control;
    let winners: Vec<u8> = std::thread::scope(|threads| {
        let race = |racer| {
            threads
                .spawn(move || control.compare_and_set("k", None, Some(&[racer])).unwrap().then_some(racer))
        };
        (0..8).map(race).collect::<Vec<_>>().into_iter().filter_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(control.get("k").unwrap().unwrap(), winners);
    assert!(control.compare_and_set("k", Some(&winners), None).unwrap());
    assert_eq!(control.get("k").unwrap(), None);
}

macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        mod embedded {
            $(#[test]
            fn $case() {
                let folder = tempfile::tempdir().unwrap();
                super::$case(&|| groundtrack_storage::embedded::open(folder.path()).unwrap());
            })*
        }
    };
}

cases!(
    the_log_replays_from_any_position,
    the_slowest_cursor_keeps_its_records,
    keys_are_ordered_and_deletions_last,
    a_row_changes_at_once,
    control_records_are_replaced_and_scanned,
    one_racer_wins_a_compare_and_set,
);
