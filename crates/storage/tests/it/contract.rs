//! What every back end must do. Each case gets a way to open the same, at first empty, storage many times.

use groundtrack_storage::{Partition, Position, Record, Storage, Table};
use groundtrack_testbed::{Testbed, Using};

type Open<'a> = &'a dyn Fn() -> Storage;

/// Appends to the last partition, and returns what a reader should find.
fn append(storage: &Storage, records: impl IntoIterator<Item = Vec<u8>>) -> Vec<Record> {
    let partition = storage.log.partitions() - 1;
    let records: Vec<_> = records.into_iter().map(|bytes| (partition, bytes)).collect();
    let ends = storage.log.append(&records).unwrap();
    records.into_iter().zip(ends).map(|((partition, bytes), end)| Record { partition, end, bytes }).collect()
}

fn records_after(storage: &Storage, partition: Partition, mut at: Position) -> Vec<Record> {
    let (end, mut records) = (storage.log.ends().unwrap()[partition], Vec::new());
    let mut reader = storage.log.read(&[(partition, at)]).unwrap();
    while at < end {
        records.extend(reader.next().unwrap().inspect(|record| at = record.end));
    }
    assert_eq!(reader.next().unwrap(), None);
    records
}

fn the_log_is_read_from_any_position(open: Open) {
    let appended = append(&open(), [b"first".to_vec(), vec![], vec![7; 12 << 20], b"last".to_vec()]);
    let (storage, partition) = (open(), appended[0].partition);
    assert!(records_after(&storage, partition, Position::default()) == appended);
    assert!(records_after(&storage, partition, appended[1].end) == appended[2..]);

    let mut reader = storage.log.read(&[(partition, appended[3].end)]).unwrap();
    assert_eq!(reader.next().unwrap(), None);
    let more = append(&storage, [b"more".to_vec()]).pop();
    assert_eq!(std::iter::repeat_with(|| reader.next().unwrap()).take(100).flatten().next(), more);
    assert!(storage.log.verify().is_empty() && storage.log.health().is_ok());
}

fn what_is_not_released_is_kept(open: Open) {
    let storage = open();
    let appended = append(&storage, (0..5).map(|index| vec![index; 5 << 20]));
    let (partition, mut before) = (appended[0].partition, storage.log.ends().unwrap());
    before[partition] = appended[2].end;
    storage.log.release(&before).unwrap();
    drop(storage);
    let storage = open();
    assert!(records_after(&storage, partition, appended[2].end) == appended[3..]);

    storage.log.release(&storage.log.ends().unwrap()).unwrap();
    drop(storage);
    assert_eq!(open().log.ends().unwrap()[partition], appended[4].end);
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
    assert_eq!(store.get(Table::Checkpoints, &[50]).unwrap(), None);
    let ahead = store.get_ahead(Table::Blocks, &mut [[52], [51], [1]].iter().map(|key| &key[..])).unwrap();
    assert!(!ahead.is_empty() && [Some(value(52)), None, Some(value(1))].starts_with(&ahead));
    assert!(store.verify().is_empty());
}

fn a_row_is_never_seen_without_its_values(open: Open) {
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
            assert_ne!(store.keys(Table::Chunks, &key(0)..&key(99), 100).unwrap().len(), 0);
        }
    });
    assert_eq!(store.keys(Table::Chunks, &key(0)..&key(99), 100).unwrap(), [key(0)]);
}

fn a_value_may_be_large(open: Open) {
    let (store, value) = (open().ordered, Some(vec![1; 12 << 20]));
    store.write(Table::Blocks, vec![(vec![1], value.clone())]).unwrap();
    assert!(store.get(Table::Blocks, &[1]).unwrap() == value);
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
    // A record that is empty is there, and one that was just deleted can come back at once.
    assert!(control.compare_and_set("k", None, Some(&[])).unwrap());
    assert!(!control.compare_and_set("k", None, Some(&[1])).unwrap());
    assert_eq!(control.get("k").unwrap(), Some(Vec::new()));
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
        cases!(@on hbase HBase $($case)*);
        cases!(@on hbase_and_kafka Both $($case)*);
    };
    (@on $module:ident $using:ident $($case:ident)*) => {
        mod $module {
            $(#[test]
            #[ignore = "needs the services"]
            fn $case() {
                let testbed = super::Testbed::shared();
                super::$case(&|| testbed.storage(super::Using::$using));
            })*
        }
    };
}

cases!(
    the_log_is_read_from_any_position,
    what_is_not_released_is_kept,
    keys_are_ordered_and_deletions_last,
    a_row_is_never_seen_without_its_values,
    a_value_may_be_large,
    control_records_are_replaced_and_scanned,
    one_racer_wins_a_compare_and_set,
);
