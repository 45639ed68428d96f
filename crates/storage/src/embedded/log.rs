//! A log of one partition, as a series of files, each named by the position of its first byte.
//!
//! A record is its position (8 bytes), its length (4), the CRC-32 of both and of the payload (4), all
//! little-endian, and the payload. Each append is one record and one sync, so only the last record can be
//! torn by a crash. A bad record is therefore dropped only if nothing shows that it was ever complete: no
//! good record follows it, and it lies past the end noted by the last release.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, replace_file, sync_folder};
use crate::error::At;
use crate::frame::Format;
use crate::{Error, Log, Partition, Position, Reader, Record, Result};

/// A file is closed once it passes this. Space comes back a file at a time.
const FILE_BYTES: u64 = 8 << 20;
const HEADER_BYTES: usize = 16;
const MARKS: &str = "marks";
const MARKS_FORMAT: Format = Format(1);

pub(super) struct FileLog {
    folder: Arc<Folder>,
    path: PathBuf,
    /// Locked first when both are.
    marks: Mutex<Marks>,
    tail: Mutex<Tail>,
}

/// What the file `marks` holds.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Marks {
    /// Records before this may be dropped.
    released: u64,
    /// The log is known to have reached this far.
    synced: u64,
}

struct Tail {
    /// Where each file starts. Never empty.
    starts: Vec<u64>,
    file: File,
    end: u64,
    /// Set while the disk is full.
    refusal: Option<Error>,
}

impl Tail {
    fn start(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }
}

impl FileLog {
    pub(super) fn open(folder: &Arc<Folder>) -> Result<Self> {
        let path = folder.part("log", MARKS)?;
        let marks_path = path.join(MARKS);
        if !marks_path.exists() {
            File::create(file_path(&path, 0)).at(&path)?;
            replace_file(&marks_path, &MARKS_FORMAT.wrap_record(&Marks::default()))?;
        }
        let marks: Marks =
            MARKS_FORMAT.open_record(&fs::read(&marks_path).at(&marks_path)?, marks_path.display())?;

        let start_of = |entry: fs::DirEntry| {
            u64::from_str_radix(entry.file_name().to_str()?.strip_suffix(".log")?, 16).ok()
        };
        let mut starts: Vec<u64> = fs::read_dir(&path).at(&path)?.flatten().filter_map(start_of).collect();
        starts.sort_unstable();
        let (Some(&last), true) = (starts.last(), starts.first() <= Some(&marks.released)) else {
            return Err(Error::damaged(path.display(), "a file of the log is missing"));
        };
        let (file, end) = recover(&file_path(&path, last), last, marks.synced)?;
        let tail = Mutex::new(Tail { starts, file, end, refusal: None });
        Ok(Self { folder: Arc::clone(folder), path, marks: Mutex::new(marks), tail })
    }

    fn start_new_file(&self, tail: &mut Tail) -> Result<()> {
        let path = file_path(&self.path, tail.end);
        tail.file = File::create(&path).at(&path)?;
        tail.starts.push(tail.end);
        sync_folder(&self.path).map_err(|error| self.folder.halt(error))
    }

    fn write_record(&self, tail: &mut Tail, payload: &[u8]) -> Result<Position> {
        if tail.end - tail.start() >= FILE_BYTES {
            self.start_new_file(tail)?;
        }
        let (path, offset) = (file_path(&self.path, tail.start()), tail.end - tail.start());
        let record = [&header(tail.end, payload), payload].concat();
        if let Err(cause) = tail.file.write_all_at(&record, offset) {
            tail.file.set_len(offset).at(&path).map_err(|error| self.folder.halt(error))?;
            return Err(cause).at(&path);
        }
        tail.file.sync_data().at(&path).map_err(|error| self.folder.halt(error))?;
        tail.end += record.len() as u64;
        Ok(Position(tail.end))
    }

    fn save(&self, marks: &Marks) -> Result<()> {
        self.folder.write(|| replace_file(&self.path.join(MARKS), &MARKS_FORMAT.wrap_record(marks)))
    }
}

impl Log for FileLog {
    fn partitions(&self) -> usize {
        1
    }

    fn append(&self, records: &[(Partition, Vec<u8>)]) -> Result<Vec<Position>> {
        let mut tail = self.tail.lock();
        let write = |(_, record): &(_, Vec<u8>)| self.folder.write(|| self.write_record(&mut tail, record));
        let result: Result<_> = records.iter().map(write).collect();
        tail.refusal = result.as_ref().err().cloned();
        result
    }

    fn ends(&self) -> Result<Vec<Position>> {
        Ok(vec![Position(self.tail.lock().end)])
    }

    fn read(&self, from: &[(Partition, Position)]) -> Result<Box<dyn Reader + '_>> {
        let position = from.first().map_or(u64::MAX, |(_, position)| position.0);
        Ok(Box::new(FileReader { log: self, position, start: 0, end: 0, file: Vec::new() }))
    }

    /// It also notes how far the log has come, so that the loss of a record before there is found as damage.
    fn release(&self, before: &[Position]) -> Result<()> {
        let mut marks = self.marks.lock();
        let released = before.iter().fold(marks.released, |released, position| released.max(position.0));
        let moved = Marks { released, synced: self.tail.lock().end };
        if moved == *marks {
            return Ok(());
        }
        self.save(&moved)?;
        *marks = moved;

        let passed: Vec<u64> = {
            let mut tail = self.tail.lock();
            if marks.released == tail.end && tail.end > tail.start() {
                self.folder.write(|| self.start_new_file(&mut tail))?;
            }
            let passed = tail.starts[1..].partition_point(|&next| next <= marks.released);
            tail.starts.drain(..passed).collect()
        };
        passed
            .into_iter()
            .map(|start| file_path(&self.path, start))
            .try_for_each(|path| fs::remove_file(&path).at(&path))
    }

    fn health(&self) -> Result<()> {
        self.folder.health()?;
        // A lock that is held means a write is under way, and it will report for itself.
        let refusal = self.tail.try_lock().and_then(|tail| tail.refusal.clone());
        refusal.filter(|_| self.folder.reserve(FILE_BYTES).is_err()).map_or(Ok(()), Err)
    }

    fn verify(&self) -> Vec<Error> {
        let marks = self.marks.lock();
        self.read(&[(0, Position(marks.released))])
            .and_then(|mut all| all.skip_all())
            .err()
            .into_iter()
            .collect()
    }
}

struct FileReader<'a> {
    log: &'a FileLog,
    position: u64,
    /// The stretch of the log that `file` should hold.
    start: u64,
    end: u64,
    file: Vec<u8>,
}

impl Reader for FileReader<'_> {
    fn next(&mut self) -> Result<Option<Record>> {
        let path = |start| file_path(&self.log.path, start);
        if self.position >= self.end {
            let tail = self.log.tail.lock();
            if self.position >= tail.end {
                return Ok(None);
            }
            let next = tail.starts.partition_point(|&start| start <= self.position);
            self.start = tail.starts[next.checked_sub(1).ok_or(Error::Released)?];
            self.end = tail.starts.get(next).copied().unwrap_or(tail.end);
            drop(tail);
            self.file = fs::read(path(self.start)).at(&path(self.start))?;
        }
        let offset = (self.position - self.start) as usize;
        let bytes =
            record_at(&self.file, offset, self.start).ok_or_else(|| bad_record(&path(self.start), offset))?;
        self.position += (HEADER_BYTES + bytes.len()) as u64;
        Ok(Some(Record { partition: 0, end: Position(self.position), bytes: bytes.into() }))
    }
}

impl Drop for FileLog {
    /// Notes the clean stop, so that later damage to the last record is not taken for a torn write.
    fn drop(&mut self) {
        if let Err(error) = self.release(&[]) {
            tracing::warn!("cannot note the clean stop: {error}");
        }
    }
}

fn file_path(folder: &Path, start: u64) -> PathBuf {
    folder.join(format!("{start:016x}.log"))
}

fn header(position: u64, payload: &[u8]) -> [u8; HEADER_BYTES] {
    let length = u32::try_from(payload.len()).expect("a record holds a bounded queue of requests");
    let mut header = [0; HEADER_BYTES];
    header[..8].copy_from_slice(&position.to_le_bytes());
    header[8..12].copy_from_slice(&length.to_le_bytes());
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&header[..12]);
    checksum.update(payload);
    header[12..].copy_from_slice(&checksum.finalize().to_le_bytes());
    header
}

/// The payload of the record at `offset` of the file that starts at `start`, if it is whole.
fn record_at(file: &[u8], offset: usize, start: u64) -> Option<&[u8]> {
    let position = start + offset as u64;
    let (found, rest) = file.get(offset..)?.split_first_chunk::<HEADER_BYTES>()?;
    let length = found.strip_prefix(&position.to_le_bytes())?.first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize).filter(|payload| header(position, payload) == *found)
}

fn bad_record(path: &Path, offset: usize) -> Error {
    Error::damaged(path.display(), format_args!("the record at byte {offset} is cut short or altered"))
}

/// Opens the last file, drops a torn record from its end, and returns the log's end.
fn recover(path: &Path, start: u64, synced: u64) -> Result<(File, u64)> {
    let bytes = fs::read(path).at(path)?;
    let mut length = 0;
    while let Some(payload) = record_at(&bytes, length, start) {
        length += HEADER_BYTES + payload.len();
    }
    let end = start + length as u64;
    if end < synced || (length..bytes.len()).any(|offset| record_at(&bytes, offset, start).is_some()) {
        return Err(bad_record(path, length));
    }
    let file = File::options().write(true).open(path).at(path)?;
    if length < bytes.len() {
        tracing::warn!(
            "dropping an unfinished write of {} bytes from {}",
            bytes.len() - length,
            path.display()
        );
        file.set_len(length as u64).at(path)?;
    }
    // The last record may have been written and never synced. It is about to be served.
    if end > synced || length < bytes.len() {
        file.sync_data().at(path)?;
    }
    Ok((file, end))
}
