//! A run of one task's events, stored by column so that what repeats compresses to nearly nothing.
//!
//! Each word is stored as its difference from the same word of the last event with the same code.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use super::words::{self, CODES, MOST_WORDS, Words};
use crate::{Event, Nanos};

pub const MOST_EVENTS: usize = 16_384;

const CODE: usize = 0;
const PAUSE: usize = 1;
const DURATION: usize = 2;
const FIRST_WORD: usize = 3;
const COLUMNS: usize = FIRST_WORD + MOST_WORDS;
const LONGEST_NUMBER: usize = 10;
const MOST_BYTES: usize = (MOST_EVENTS + 1) * COLUMNS * LONGEST_NUMBER;

/// The events of a block that is not yet full.
#[derive(Default)]
pub struct Columns {
    columns: [Vec<u8>; COLUMNS],
    /// By code. A task uses few, and there may be very many tasks.
    previous: Vec<(u8, Words)>,
    clock: Nanos,
}

impl Columns {
    pub fn events(&self) -> usize {
        self.columns[CODE].len()
    }

    /// The event must not start before the last one ended.
    pub fn push(&mut self, event: Event) {
        let code = words::code(&event.action);
        self.columns[CODE].push(code);
        put_number(&mut self.columns[PAUSE], event.start - self.clock);
        put_number(&mut self.columns[DURATION], event.end - event.start);
        self.clock = event.end;
        let slot = self.previous.iter().position(|(known, _)| *known == code).unwrap_or_else(|| {
            self.previous.push((code, Words::default()));
            self.previous.len() - 1
        });
        let (mut current, mut count) = (Words::default(), 0);
        words::put(event.action, &mut |word| {
            current[count] = word;
            count += 1;
        });
        let previous = std::mem::replace(&mut self.previous[slot].1, current);
        for index in 0..count {
            let change = current[index].wrapping_sub(previous[index]) as i64;
            put_number(&mut self.columns[FIRST_WORD + index], ((change << 1) ^ (change >> 63)) as u64);
        }
    }

    pub fn compress(self) -> io::Result<Vec<u8>> {
        let mut lengths = Vec::new();
        self.columns.iter().for_each(|column| put_number(&mut lengths, column.len() as u64));
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
        encoder.write_all(&lengths)?;
        self.columns.iter().try_for_each(|column| encoder.write_all(column))?;
        encoder.finish()
    }
}

/// None if the bytes are not a block.
pub fn decode(compressed: &[u8]) -> Option<Vec<Event>> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(compressed).take(MOST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let mut columns = split_columns(&bytes)?;
    let codes = std::mem::take(&mut columns[CODE]);
    if codes.len() > MOST_EVENTS {
        return None;
    }
    let mut previous = [Words::default(); CODES];
    let mut events = Vec::with_capacity(codes.len());
    let mut end: Nanos = 0;
    for &code in codes {
        let start = end.checked_add(take_number(&mut columns[PAUSE])?)?;
        end = start.checked_add(take_number(&mut columns[DURATION])?)?;
        let mut places = previous.get_mut(code as usize)?.iter_mut().zip(&mut columns[FIRST_WORD..]);
        let action = words::take(code, &mut || {
            let (word, column) = places.next()?;
            let change = take_number(column)?;
            *word = word.wrapping_add((change >> 1) ^ (change & 1).wrapping_neg());
            Some(*word)
        })?;
        events.push(Event { start, end, action });
    }
    columns.iter().all(|rest| rest.is_empty()).then_some(events)
}

fn split_columns(mut bytes: &[u8]) -> Option<[&[u8]; COLUMNS]> {
    let mut lengths = [0; COLUMNS];
    for length in &mut lengths {
        *length = take_number(&mut bytes)?.try_into().ok()?;
    }
    let mut columns = [&[][..]; COLUMNS];
    for (column, length) in columns.iter_mut().zip(lengths) {
        (*column, bytes) = bytes.split_at_checked(length)?;
    }
    bytes.is_empty().then_some(columns)
}

/// LEB128.
#[inline]
fn put_number(column: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        column.push(number as u8 | 0x80);
        number >>= 7;
    }
    column.push(number as u8);
}

#[inline]
fn take_number(column: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *column.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
