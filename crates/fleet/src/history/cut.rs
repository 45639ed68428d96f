//! Divides a window of sorted rows into the groups that are each written as chunks or to pages.

use std::ops::Range;

use groundtrack_model::{Batch, TimeRange};

use super::chunk::{self, CHUNK_ROWS_MAX, CHUNK_ROWS_MIN};

/// One vehicle's rows in one bucket of time.
pub(super) struct Group<'a> {
    pub(super) vehicle: &'a str,
    pub(super) bucket: TimeRange,
    pub(super) rows: Range<usize>,
}

/// The groups of the rows before `end`.
pub(super) fn groups(window: &Batch, end: usize) -> impl Iterator<Item = Group<'_>> {
    window.runs_in(0..end).flat_map(move |run| {
        let mut rest = run.rows;
        std::iter::from_fn(move || {
            let bucket = chunk::bucket(window.rows[rest.clone()].first()?.time);
            let end = rest.start + window.rows[rest.clone()].partition_point(|row| row.time < bucket.to);
            Some(Group { vehicle: run.vehicle, bucket, rows: std::mem::replace(&mut rest.start, end)..end })
        })
    })
}

/// How many rows can be written now, when more are to come. The last group may still grow, so it gives up
/// only whole chunks, and keeps enough for one more.
///
/// The cut never parts the writes of one moment. A chunk can be read as soon as it is written, and an older
/// value whose stamp has been rounded up would outrank a newer one that is still only in the log.
pub(super) fn settled_rows(window: &Batch) -> usize {
    let Some(last) = window.len().checked_sub(1) else { return 0 };
    let (vehicle, time) = window.key(last);
    let start = window.rows_before((vehicle, chunk::bucket(time).from));
    let whole_chunks = (window.len() - start).saturating_sub(CHUNK_ROWS_MIN) / CHUNK_ROWS_MAX;
    window.rows_before(window.key(start + whole_chunks * CHUNK_ROWS_MAX))
}

#[cfg(test)]
mod tests {
    use groundtrack_model::{Stamp, Timestamp};

    use super::*;

    #[test]
    fn the_cut_falls_between_moments_of_the_last_group() {
        let mut window = Batch::default();
        for (vehicle, rows) in [("a", 10), ("b", 6000)] {
            (0..rows).for_each(|row| window.end_row(Timestamp(row / 3 - 2), Stamp::default()));
            window.end_run(vehicle);
        }
        let end = settled_rows(&window);
        let sizes: Vec<_> = groups(&window, end).map(|group| (group.vehicle, group.rows.len())).collect();
        assert_eq!(sizes, [("a", 6), ("a", 4), ("b", 6), ("b", 4095)]);
    }
}
