//! Splits text into rows and cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};
use memchr::{memchr, memchr_iter};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
    /// The whole line is one cell.
    None,
}

/// One row: a line, or several if a quoted cell holds line breaks.
pub struct Record<'a> {
    /// The row as written, without its line end.
    pub text: &'a [u8],
    pub lines: usize,
    pub is_comment: bool,
    content: &'a [u8],
    /// Where each cell ends in `content`. The next begins `gap` bytes later.
    ends: &'a [usize],
    gap: usize,
}

impl<'a> Record<'a> {
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// The trimmed cell, which is empty past the row's end.
    #[inline]
    pub fn cell(&self, index: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(index) else { return &[] };
        let start = if index == 0 { 0 } else { self.ends[index - 1] + self.gap };
        // A quote after a space is not a quote in CSV, but people mean it as one.
        match self.content[start..end].trim_ascii() {
            [b'"', inner @ .., b'"'] => inner,
            cell => cell,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.width()).map(|index| self.cell(index))
    }
}

/// The whole rows of a text. A line without `\n`, or a row whose quote is still open, stays in `rest`.
pub struct Records<'a> {
    rest: &'a [u8],
    /// How much of `rest` is known to hold no quote. Such lines are split without the CSV machine.
    unquoted: usize,
    separator: Separator,
    csv: Option<Reader>,
    unescaped: Vec<u8>,
    ends: Vec<usize>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: Separator) -> Self {
        Self { rest: text, unquoted: 0, separator, csv: None, unescaped: Vec::new(), ends: Vec::new() }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn read(&mut self) -> Option<Record<'_>> {
        let line = &self.rest[..memchr(b'\n', self.rest)?];
        if self.unquoted < line.len() {
            self.unquoted = memchr(b'"', self.rest).unwrap_or(self.rest.len());
        }
        let is_comment = is_comment(line);
        if self.unquoted < line.len() && !is_comment {
            return self.read_quoted();
        }
        self.advance(line.len() + 1);
        let width = self.split(line);
        Some(Record { text: line, lines: 1, is_comment, content: line, ends: &self.ends[..width], gap: 1 })
    }

    fn advance(&mut self, count: usize) {
        self.rest = &self.rest[count..];
        self.unquoted = self.unquoted.saturating_sub(count);
    }

    /// Fills `ends` and returns the number of cells.
    #[inline]
    fn split(&mut self, line: &[u8]) -> usize {
        if self.ends.len() <= line.len() {
            self.ends.resize(line.len() + 1, 0);
        }
        let (ends, mut last) = (&mut self.ends[..], 0);
        let mut length = line.len();
        match self.separator {
            Separator::Byte(separator) => {
                for (start, chunk) in (0..).step_by(64).zip(line.chunks(64)) {
                    let mut found = positions_of(separator, chunk);
                    while found != 0 {
                        ends[last] = start + found.trailing_zeros() as usize;
                        last += 1;
                        found &= found - 1;
                    }
                }
            }
            Separator::Blanks => {
                let line = line.trim_ascii_end();
                length = line.len();
                // Always store, and count only at a cell's end: a branch would be mispredicted there.
                for (at, pair) in line.windows(2).enumerate() {
                    ends[last] = at + 1;
                    last += usize::from(!pair[0].is_ascii_whitespace() & pair[1].is_ascii_whitespace());
                }
            }
            Separator::None => {}
        }
        ends[last] = length;
        last + 1
    }

    fn read_quoted(&mut self) -> Option<Record<'_>> {
        let delimiter = match self.separator {
            Separator::Byte(byte) => byte,
            Separator::Blanks => b' ',
            Separator::None => 0,
        };
        let csv = self.csv.get_or_insert_with(|| {
            ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build()
        });
        let (mut read, mut written, mut width) = (0, 0, 0);
        loop {
            let (result, more_read, more_written, more_cells) =
                csv.read_record(&self.rest[read..], &mut self.unescaped[written..], &mut self.ends[width..]);
            (read, written, width) = (read + more_read, written + more_written, width + more_cells);
            match result {
                ReadRecordResult::Record => break,
                _ if read == self.rest.len() => return None,
                ReadRecordResult::OutputFull => self.unescaped.resize(2 * written + 256, 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * width + 16, 0),
                ReadRecordResult::InputEmpty | ReadRecordResult::End => return None,
            }
        }
        if self.separator == Separator::Blanks {
            // A run of spaces gave empty cells.
            self.ends.truncate(width);
            self.ends.dedup();
            self.ends.retain(|&end| end > 0);
            width = self.ends.len();
        }
        let text = &self.rest[..read - 1];
        self.advance(read);
        let lines = 1 + memchr_iter(b'\n', text).count();
        Some(Record {
            text,
            lines,
            is_comment: false,
            content: &self.unescaped,
            ends: &self.ends[..width],
            gap: 0,
        })
    }
}

/// Bit `i` is set where `chunk[i]` is `wanted`, for up to 64 bytes, found eight at a time.
#[inline]
fn positions_of(wanted: u8, chunk: &[u8]) -> u64 {
    const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    const GATHER_HIGH_BITS: u64 = 0x0002_0408_1020_4081;
    let (words, tail) = chunk.as_chunks::<8>();
    let mut found = tail.iter().rev().fold(0, |found, &byte| found << 1 | u64::from(byte == wanted));
    for word in words.iter().rev() {
        let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([wanted; 8]);
        let equal = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        found = found << 8 | equal.wrapping_mul(GATHER_HIGH_BITS) >> 56;
    }
    found
}

/// A spreadsheet's error values also begin with `#`, and it quotes a comment that holds a separator.
#[inline]
fn is_comment(line: &[u8]) -> bool {
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!"];
    match line.trim_ascii_start() {
        [b'#', rest @ ..] => !ERRORS.iter().any(|error| rest.starts_with(error.as_bytes())),
        [b'"', b'#', b' ', ..] => true,
        _ => false,
    }
}
