//! The order of writes.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::time::SECOND;

/// When and where a write was first accepted. Where two values meet, the greater stamp is current.
///
/// Stamps order by second, then site, then fraction. Clocks of different sites cannot be trusted to less
/// than a second anyway, and this order lets a site drop its fractions once they have done their work:
/// see [`Stamp::rounded_up`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// Since 1970.
    pub seconds: u32,
    /// The site that accepted the write. A lone store is site 0.
    pub site: u16,
    /// Within the second.
    pub nanos: u32,
}

impl Stamp {
    /// The moment that the stamp stands for.
    #[inline]
    pub fn time(self) -> Timestamp {
        Timestamp(i64::from(self.seconds) * SECOND + i64::from(self.nanos))
    }

    /// The stamp of the write `count` places later in the same batch.
    #[inline]
    pub fn plus(self, count: usize) -> Self {
        self.moved_to(Timestamp(self.time().0 + count as i64))
    }

    /// The same site's stamp for another moment.
    #[inline]
    pub fn moved_to(self, time: Timestamp) -> Self {
        let nanos = time.0.max(0) as u64;
        Self { seconds: (nanos / SECOND as u64) as u32, nanos: (nanos % SECOND as u64) as u32, ..self }
    }

    /// The greatest stamp of the same second and site that is not past `ceiling`.
    ///
    /// Whoever holds every write from this stamp to `ceiling` may put the result in its place: no write
    /// elsewhere lies between the two. Runs of equal stamps then cost almost nothing to store.
    #[inline]
    pub fn rounded_up(self, ceiling: Self) -> Self {
        Self { nanos: SECOND as u32 - 1, ..self }.min(ceiling).max(self)
    }
}

/// A hybrid clock: it follows the wall clock, but never repeats a stamp or runs backwards.
#[derive(Debug)]
pub struct Clock {
    last: Stamp,
}

impl Clock {
    /// A clock whose stamps all follow `last`.
    pub fn after(last: Stamp) -> Self {
        Self { last }
    }

    /// Reserves `count` stamps in a row, and returns the first.
    pub fn reserve(&mut self, now: Timestamp, count: usize) -> Stamp {
        let first = self.last.plus(1).max(self.last.moved_to(now));
        self.last = first.plus(count.saturating_sub(1));
        first
    }

    /// The greatest stamp given out.
    pub fn last(&self) -> Stamp {
        self.last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_rise_when_the_wall_clock_falls() {
        let mut clock = Clock::after(Stamp::default());
        let first = clock.reserve(Timestamp(5 * SECOND - 1), 3);
        assert_eq!(clock.reserve(Timestamp(SECOND), 1), first.plus(3));
        assert_eq!(clock.last(), Stamp { seconds: 5, site: 0, nanos: 2 });
    }

    #[test]
    fn rounding_stops_at_the_ceiling_and_at_the_second() {
        let stamp = |seconds, nanos| Stamp { seconds, site: 0, nanos };
        assert_eq!(stamp(5, 1).rounded_up(stamp(5, 70)), stamp(5, 70));
        assert_eq!(stamp(5, 1).rounded_up(stamp(6, 70)), stamp(5, 999_999_999));
    }
}
