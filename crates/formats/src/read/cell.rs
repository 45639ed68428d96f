//! What a table's cell means. Tables have no types, so spelling decides.

use groundtrack_model::signal::{self, LATITUDE, LONGITUDE};
use groundtrack_model::{Number, Value};

use super::{Fault, utf8};
use crate::write::is_formula;

/// How exports say that a column of numbers has none here.
const MISSING: [&str; 7] = ["-", "n/a", "na", "nan", "none", "null", "\\n"];

/// The value of a cell with no padding, in the column `name`. `None` if it has none.
#[inline]
pub(super) fn value<'a>(cell: &'a [u8], name: &str, separator: u8) -> Result<Option<Value<'a>>, Fault> {
    if let Some(number) = number(cell) {
        return Ok(Some(Value::Number(number)));
    }
    let text = utf8(cell)?;
    if text.is_empty()
        || (signal::unit(name).is_some() && MISSING.iter().any(|mark| text.eq_ignore_ascii_case(mark)))
    {
        return Ok(None);
    }
    if let Some(value) = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)) {
        return Ok(Some(Value::Boolean(value == 1)));
    }
    Ok(Some(local_number(text, name, separator)?.map_or(Value::Text(unguarded(text)), Value::Number)))
}

/// Text without the apostrophe that keeps a spreadsheet from running it.
pub(super) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

/// A cell as a number, unless that would lose how an identifier is spelt: `007`, `+4930123`, `12E4`.
#[inline]
fn number(cell: &[u8]) -> Option<Number> {
    let number = Number::parse(cell)?;
    let is_identifier = match (number, cell) {
        (_, [b'0' | b'+', b'0'..=b'9', ..]) => !cell.contains(&b'.'),
        (Number::Integer(_) | Number::Unsigned(_), _) => false,
        _ => cell.iter().all(u8::is_ascii_alphanumeric),
    };
    (!is_identifier).then_some(number)
}

/// A number as a spreadsheet shows it: with a decimal comma, or with its thousands set apart.
fn local_number(text: &str, name: &str, separator: u8) -> Result<Option<Number>, Fault> {
    const GROUP_MARKS: [char; 5] = [',', '.', ' ', '\u{a0}', '\u{202f}'];
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
        return Ok(None);
    }
    let grouped = |whole: &str, mark: char| {
        let (head, rest) = whole.split_once(mark)?;
        let digits = head.trim_start_matches('-');
        let is_grouped = (1..=3).contains(&digits.len())
            && !digits.starts_with('0')
            && rest.split(mark).all(|group| group.len() == 3);
        is_grouped
            .then(|| whole.replace(mark, ""))
            .filter(|whole| matches!(number(whole.as_bytes()), Some(Number::Integer(_))))
    };
    let decimal = |whole: &str, fraction: &str| {
        number(format!("{whole}.{fraction}").as_bytes()).filter(|_| !fraction.is_empty())
    };
    let with_both = text.rfind(['.', ',']).and_then(|point| {
        let mut others = GROUP_MARKS.into_iter().filter(|&mark| !text[point..].starts_with(mark));
        decimal(&others.find_map(|mark| grouped(&text[..point], mark))?, &text[point + 1..])
    });
    // Digits between plain spaces are more often a telephone number, and four parts between points an address.
    let thousands = GROUP_MARKS
        .into_iter()
        .filter(|&mark| mark != ' ' && text.matches('.').count() != 3)
        .find_map(|mark| number(grouped(text, mark)?.as_bytes()));
    // In a table of commas, `1,2` is as likely a list, unless the column must hold a number.
    let takes_comma = separator != b',' || signal::unit(name).is_some();
    let comma =
        text.split_once(',').filter(|_| takes_comma).and_then(|(whole, fraction)| decimal(whole, fraction));
    match (comma, thousands) {
        (Some(_), Some(_)) if separator != b';' && ![LONGITUDE, LATITUDE].contains(&name) => {
            Err(Fault::value(
                name,
                text.as_bytes(),
                "could have a decimal comma or thousands; write it with a point",
            ))
        }
        _ => Ok(with_both.or(comma).or(thousands)),
    }
}
