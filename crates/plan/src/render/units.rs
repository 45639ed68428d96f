//! Figures with their units, to the precision that an estimate has.

use bytesize::ByteSize;
use thousands::Separable;

use crate::sizing::DAY_SECS;

/// With a decimal only where it matters.
pub(super) fn number(value: f64) -> String {
    let scale = if value < 10.0 { 10.0 } else { 1.0 };
    ((value * scale).round() / scale).separate_with_commas()
}

pub(super) fn percent(share: f64) -> String {
    format!("{}%", number(100.0 * share))
}

pub(super) fn bytes(count: f64) -> String {
    ByteSize(count as u64).display().iec().to_string()
}

pub(super) fn period(seconds: f64) -> String {
    let units = [(365.0 * DAY_SECS, "years"), (DAY_SECS, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "s"));
    format!("{} {unit}", number(seconds / length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_rounded_to_fit_their_size() {
        assert_eq!([0.0, 2.34, 9.96, 1_234_567.8].map(number), ["0", "2.3", "10", "1,234,568"]);
        assert_eq!([90.0, 1000.0, 259_200.0].map(period), ["90 s", "17 minutes", "3 days"]);
    }
}
