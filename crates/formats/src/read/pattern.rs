//! The fast way through machine-written text.
//!
//! A program writes each reading the same way: only the vehicle, the time and the numbers differ. So once
//! a format's own parser has accepted a reading, and marked where those were, the next is read by comparing
//! the text between the marks, a word at a time. Whatever does not fit goes back to that parser, which
//! alone defines the format and words its errors.

use std::ops::Range;

use groundtrack_model::{BatchBuilder, Cell, Number, Timestamp, Value};

/// Learning costs as much as a few readings, so it is tried less and less often while patterns fail.
const PATIENCE_MAX: u32 = 256;

/// A part of a reading that varies.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Vehicle,
    /// In this many nanoseconds, or in the unit that its size gives.
    Epoch(Option<i64>),
    /// RFC 3339 with an offset.
    TimeText,
    /// A signal's number, whole or not as it is written.
    Number(u32),
    /// One that must be whole.
    Integer(u32),
    /// One that is a float even if it is written whole.
    Float(u32),
}

#[derive(Clone, Copy)]
enum Action {
    Read(Slot),
    /// A signal whose value is part of the fixed text.
    Push(Cell),
    None,
}

/// Up to 16 bytes of fixed text, and what follows them.
struct Step {
    text: u128,
    mask: u128,
    length: usize,
    action: Action,
}

#[derive(Default)]
pub(super) struct Pattern {
    steps: Vec<Step>,
    /// The slots of the reading that the format's parser is on, each with the count of cells before it.
    marks: Vec<(Range<usize>, Slot, usize)>,
    misses: u32,
    patience: u32,
}

impl Pattern {
    /// Reads the reading that `input` starts with, if it fits, and returns its length.
    #[inline]
    pub(super) fn read(&mut self, input: &[u8], builder: &mut BatchBuilder) -> Option<usize> {
        let length = self.try_steps(input, builder);
        if length.is_some() {
            (self.misses, self.patience) = (0, self.patience / 2);
        } else {
            builder.discard_reading();
            self.marks.clear();
            self.misses += 1;
        }
        length
    }

    #[inline]
    fn try_steps(&self, input: &[u8], builder: &mut BatchBuilder) -> Option<usize> {
        let (mut rest, mut vehicle, mut time) = (input, None, None);
        for step in &self.steps {
            if u128::from_le_bytes(*rest.first_chunk()?) & step.mask != step.text {
                return None;
            }
            rest = rest.get(step.length..)?;
            match step.action {
                Action::None => {}
                Action::Push(cell) => builder.push_cell(cell).ok()?,
                Action::Read(Slot::Vehicle) => vehicle = Some(take_word(&mut rest)),
                Action::Read(Slot::TimeText) => time = Timestamp::parse(take_word(&mut rest), None).ok(),
                Action::Read(slot) => {
                    let (number, length) = Number::parse_plain(rest)?;
                    rest = rest.get(length..)?;
                    let (signal, number) = match (slot, number) {
                        (Slot::Epoch(unit), Number::Integer(epoch)) => {
                            time = Timestamp::from_epoch_in(epoch, unit).ok();
                            continue;
                        }
                        (Slot::Float(signal), Number::Integer(mantissa)) => (mantissa.abs()
                            < Number::MANTISSA_LIMIT)
                            .then_some((signal, Number::Decimal { mantissa, scale: 0 }))?,
                        (Slot::Number(signal) | Slot::Float(signal), _)
                        | (Slot::Integer(signal), Number::Integer(_)) => (signal, number),
                        _ => return None,
                    };
                    builder.push(signal, Value::Number(number)).ok()?;
                }
            }
        }
        let length = input.len() - rest.len();
        builder.finish_reading(str::from_utf8(vehicle?).ok()?, time?, length).ok().map(|()| length)
    }

    /// Notes a slot of the reading being parsed, before its cell is pushed. `span` is within the reading.
    #[inline]
    pub(super) fn mark(&mut self, span: Range<usize>, slot: Slot, builder: &BatchBuilder) {
        self.marks.push((span, slot, builder.open_cells().len()));
    }

    /// Forgets the vehicle's mark, when another turns out to be the vehicle.
    pub(super) fn unmark_vehicle(&mut self) {
        self.marks.retain(|(_, slot, _)| !matches!(slot, Slot::Vehicle));
    }

    /// May take the reading that the builder has just accepted as the pattern. `text` must end with
    /// something that shows the reading to be complete.
    pub(super) fn learn(&mut self, text: &[u8], builder: &BatchBuilder) {
        if self.misses <= self.patience {
            return;
        }
        (self.misses, self.patience) = (0, (2 * self.patience + 1).min(PATIENCE_MAX));
        self.steps.clear();
        let (cells, mut at, mut pushed) = (builder.last_cells(), 0, 0);
        let marks =
            self.marks.iter().map(|(span, slot, before)| (span.clone(), Action::Read(*slot), *before));
        for (span, action, cells_before) in marks.chain([(text.len()..text.len(), Action::None, cells.len())])
        {
            // Constant cells share steps with the text, in any alignment, as long as all precede the slot.
            let mut words = text[at..span.start].chunks(16);
            let mut constants = cells[pushed..cells_before].iter().copied();
            while words.len() > 1 || constants.len() > 0 {
                let word = if words.len() > 1 { words.next() } else { None };
                self.steps.push(Step::new(word, constants.next().map_or(Action::None, Action::Push)));
            }
            self.steps.push(Step::new(words.next(), action));
            let is_cell = matches!(action, Action::Read(Slot::Number(_) | Slot::Integer(_) | Slot::Float(_)));
            (at, pushed) = (span.end, cells_before + usize::from(is_cell));
        }
    }
}

impl Step {
    fn new(word: Option<&[u8]>, action: Action) -> Self {
        let word = word.unwrap_or_default();
        let text = word.iter().rev().fold(0, |text, &byte| text << 8 | u128::from(byte));
        Self { text, mask: !u128::MAX.unbounded_shl(8 * word.len() as u32), length: word.len(), action }
    }
}

/// Takes the bytes that stand for themselves in every format.
#[inline]
fn take_word<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    const IS_PLAIN: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0);
        while byte < 128_u8 {
            table[byte as usize] = byte.is_ascii_graphic() && !matches!(byte, b'\\' | b'"' | b',');
            byte += 1;
        }
        table
    };
    let word;
    (word, *rest) =
        rest.split_at(rest.iter().position(|&byte| !IS_PLAIN[usize::from(byte)]).unwrap_or(rest.len()));
    word
}
