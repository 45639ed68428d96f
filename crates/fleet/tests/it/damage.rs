//! Damage to any file gives the right answer or an error, and never a wrong or shorter answer.

use std::fs;
use std::path::{Path, PathBuf};

use groundtrack_fleet::{Fleet, Result, Selection, Settings, TrackQuery};
use groundtrack_model::Scope;
use groundtrack_storage::Table;
use rand::prelude::*;

use crate::{Reading, open, reading, select, states, track, write};

fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let within = |path: PathBuf| {
        if path.is_dir() { files(&path) } else { vec![(path.clone(), fs::read(path).unwrap())] }
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| within(entry.unwrap().path())).collect()
}

/// Everything that the store says, and whether a check finds it sound.
fn contents(folder: &Path) -> Result<(Result<Vec<Reading>>, bool)> {
    let fleet = open(folder, Settings::default())?;
    let tracks = ["busy", "quiet"].map(|vehicle| track(&fleet, TrackQuery::all(vehicle)));
    let live = states(&fleet, &Scope::Everything, select(Selection::default()));
    let all = tracks.into_iter().chain([Ok(live)]).collect::<Result<Vec<_>>>();
    Ok((all.map(|all| all.concat()), fleet.check().problems.is_empty()))
}

#[test]
fn a_flipped_bit_or_a_cut_never_changes_an_answer() {
    let (random, folder) = (&mut StdRng::seed_from_u64(1), tempfile::tempdir().unwrap());
    let fleet = open(folder.path(), Settings::default()).unwrap();
    for (vehicle, rows) in [("busy", 1500), ("quiet", 900)] {
        let row = |second| reading(vehicle, second, &format!("x={}", random.random::<u16>()));
        write(&fleet, &(0..rows).map(row).collect::<Vec<_>>());
    }
    fleet.compact().unwrap();
    write(&fleet, &[reading("quiet", 5000, "x=1")]);
    drop(fleet);
    let expected = contents(folder.path()).unwrap().0.unwrap();

    let originals = files(folder.path());
    for (path, bytes) in originals.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        for round in 0..12 {
            let (mut damaged, at) = (bytes.clone(), random.random_range(0..bytes.len()));
            if round < 2 {
                damaged.truncate(at * round);
            } else {
                damaged[at] ^= 1 << random.random_range(0..8);
            }
            for (path, bytes) in &originals {
                fs::write(path, bytes).unwrap();
            }
            fs::write(path, damaged).unwrap();
            match contents(folder.path()) {
                Ok((Ok(found), _)) => assert!(found == expected, "{} at {at}", path.display()),
                Ok((Err(_), is_sound)) => assert!(!is_sound, "the check missed {} at {at}", path.display()),
                Err(error) => assert!(error.to_string().contains(folder.path().to_str().unwrap()), "{error}"),
            }
        }
    }
}

#[test]
fn a_damaged_chunk_does_not_keep_new_rows_from_being_sealed() {
    let folder = tempfile::tempdir().unwrap();
    let storage = groundtrack_storage::embedded::open(folder.path()).unwrap();
    let fleet = Fleet::open(storage.clone(), Settings::default()).unwrap();
    let readings: Vec<_> = (0..2000).map(|second| reading("bus", second, "speed=1")).collect();
    write(&fleet, &readings);
    fleet.compact().unwrap();
    let keys = storage.ordered.keys(Table::Chunks, &[0; 30]..&[0xff; 30], 9).unwrap();
    storage
        .ordered
        .write(Table::Chunks, keys.into_iter().map(|key| (key, Some(vec![0; 9]))).collect())
        .unwrap();

    write(&fleet, &readings);
    fleet.compact().unwrap();
    let report = fleet.check();
    assert_eq!((report.rows, report.problems.len()), (2000, 1));
}
