//! The folder's guards, and what its log makes of torn and damaged files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use groundtrack_storage::embedded::open;
use groundtrack_storage::{Error, Position, Result};

fn replayed(folder: &Path) -> Result<Vec<u8>> {
    let (storage, mut bytes) = (open(folder)?, Vec::new());
    let mut reader = storage.log.read(&[(0, Position::default())])?;
    while let Some(record) = reader.next()? {
        bytes.extend(record.bytes);
    }
    Ok(bytes)
}

/// A log of three one-byte records, each 17 bytes on disk, and a way to put it back as a crash left it.
fn crashed_log(folder: &Path) -> (PathBuf, Vec<u8>, impl Fn(&[u8])) {
    let storage = open(folder).unwrap();
    for record in [b"a", b"b", b"c"] {
        storage.log.append(&[(0, record.to_vec())]).unwrap();
    }
    let (file, marks) = (folder.join("log/0000000000000000.log"), folder.join("log/marks"));
    let (bytes, unclean) = (fs::read(&file).unwrap(), fs::read(&marks).unwrap());
    (file.clone(), bytes, move |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        fs::write(&marks, &unclean).unwrap();
    })
}

#[test]
fn a_torn_or_zeroed_tail_loses_only_the_unfinished_record() {
    let folder = tempfile::tempdir().unwrap();
    let (_, bytes, restore) = crashed_log(folder.path());
    for length in 34..bytes.len() {
        for padding in [0, 100] {
            restore(&[&bytes[..length], &vec![0; padding]].concat());
            open(folder.path()).unwrap().log.append(&[(0, b"d".into())]).unwrap();
            assert_eq!(replayed(folder.path()).unwrap(), b"abd");
        }
    }
}

#[test]
fn damage_before_the_last_record_is_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (file, bytes, restore) = crashed_log(folder.path());
    for at in 0..34 {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        restore(&flipped);
        assert!(replayed(folder.path()).unwrap_err().to_string().starts_with(file.to_str().unwrap()));
        assert_eq!(fs::read(&file).unwrap(), flipped);
    }
}

#[test]
fn after_a_clean_stop_even_the_last_record_must_be_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (file, bytes, _) = crashed_log(folder.path());
    fs::write(file, &bytes[..34]).unwrap();
    assert!(matches!(replayed(folder.path()), Err(Error::Damaged { .. })));
}

#[test]
fn after_a_release_a_crash_cannot_hide_the_loss_of_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let (storage, marks) = (open(folder.path()).unwrap(), folder.path().join("log/marks"));
    storage.log.append(&[(0, b"a".into())]).and_then(|_| storage.log.release(&[])).unwrap();
    let unclean = fs::read(&marks).unwrap();
    drop(storage);
    fs::write(marks, unclean).and(fs::write(folder.path().join("log/0000000000000000.log"), "")).unwrap();
    assert!(matches!(replayed(folder.path()), Err(Error::Damaged { .. })));
}

#[test]
fn a_missing_file_is_not_taken_for_an_empty_store() {
    for name in ["log/marks", "log/0000000000000000.log", "chunks/current", "control/current"] {
        let folder = tempfile::tempdir().unwrap();
        drop(open(folder.path()).unwrap());
        fs::remove_file(folder.path().join(name)).unwrap();
        assert!(matches!(open(folder.path()), Err(Error::Damaged { .. })), "{name}");
    }
}

#[test]
fn a_folder_is_private_and_has_one_user() {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let _first = open(folder.path()).unwrap();
    assert_eq!(folder.path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(matches!(open(folder.path()), Err(Error::InUse(_))));
}

#[test]
fn a_folder_of_other_files_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    assert!(matches!(open(folder.path()), Err(Error::NotAStore(_))));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
