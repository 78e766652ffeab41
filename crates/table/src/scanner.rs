//! Collects the wanted columns from a stream of text, on every core.

use std::sync::OnceLock;
use std::thread::available_parallelism;

use memchr::memchr;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Cell, Decimal, Labels, Record, Records, Separator, parse_cell};

/// Long enough to be worth a task, short enough to stay in a core's cache.
const PIECE_BYTES: usize = 128 << 10;

/// More would only wait for the caller to read the next block.
const MAX_THREADS: usize = 8;

pub struct Layout {
    pub separator: Separator,
    pub decimal: Decimal,
    /// A row has at least this many cells.
    pub min_width: usize,
    /// Any cell past this many is empty.
    pub max_width: usize,
    pub numbers: Vec<usize>,
    pub labels: Vec<usize>,
    /// A row whose first filled cell is one of these words, such as "total", is not data.
    pub summary_words: Vec<String>,
}

#[derive(Default)]
pub struct Numbers {
    /// NaN where the cell is missing.
    pub values: Vec<f64>,
    /// What stood after each number.
    pub units: Labels,
}

/// A row that is neither blank nor data: a comment, a summary, or one with the wrong width or a bad number.
#[derive(Debug, PartialEq)]
pub struct OddRow {
    pub line: usize,
    pub rows_before: usize,
    pub text: Vec<u8>,
}

/// What has been read. Lines and rows count from 0.
#[derive(Default)]
pub struct Columns {
    pub numbers: Vec<Numbers>,
    pub labels: Vec<Labels>,
    pub odd_rows: Vec<OddRow>,
    /// `(row, line)` wherever the line of a row does not follow from the row before.
    pub jumps: Vec<(usize, usize)>,
    pub rows: usize,
    pub lines: usize,
}

impl Columns {
    fn new(layout: &Layout) -> Self {
        Self {
            numbers: layout.numbers.iter().map(|_| Numbers::default()).collect(),
            labels: layout.labels.iter().map(|_| Labels::default()).collect(),
            ..Self::default()
        }
    }

    /// Reads the whole rows of `text`, and returns what is left over.
    fn scan<'a>(&mut self, text: &'a [u8], layout: &Layout) -> &'a [u8] {
        let mut records = Records::new(text, layout.separator);
        let mut expected_line = None;
        while let Some(record) = records.read() {
            if let Some(first) = record.cells().find(|cell| !cell.is_empty()) {
                if layout.admits(&record, first) && self.push(&record, layout) {
                    if expected_line != Some(self.lines) {
                        self.jumps.push((self.rows, self.lines));
                    }
                    expected_line = Some(self.lines + 1);
                    self.rows += 1;
                } else {
                    let text = record.text.to_vec();
                    self.odd_rows.push(OddRow { line: self.lines, rows_before: self.rows, text });
                }
            }
            self.lines += record.lines;
        }
        records.rest()
    }

    /// Adds the whole row, or nothing if one of its numbers is not a number.
    #[inline]
    fn push(&mut self, record: &Record, layout: &Layout) -> bool {
        for (done, &index) in layout.numbers.iter().enumerate() {
            let (value, unit) = match parse_cell(record.cell(index), layout.decimal) {
                Cell::Number(value, unit) => (value, unit),
                Cell::Missing => (f64::NAN, &[][..]),
                Cell::Text => {
                    for column in &mut self.numbers[..done] {
                        column.values.pop();
                        column.units.pop();
                    }
                    return false;
                }
            };
            self.numbers[done].values.push(value);
            self.numbers[done].units.push(unit);
        }
        for (column, &index) in self.labels.iter_mut().zip(&layout.labels) {
            column.push(record.cell(index));
        }
        true
    }

    fn append(&mut self, later: Self) {
        let (rows, lines) = (self.rows, self.lines);
        for (ours, theirs) in self.numbers.iter_mut().zip(later.numbers) {
            ours.values.extend(theirs.values);
            ours.units.append(theirs.units);
        }
        for (ours, theirs) in self.labels.iter_mut().zip(later.labels) {
            ours.append(theirs);
        }
        let moved =
            |odd: OddRow| OddRow { line: odd.line + lines, rows_before: odd.rows_before + rows, ..odd };
        self.odd_rows.extend(later.odd_rows.into_iter().map(moved));
        self.jumps.extend(later.jumps.iter().map(|(row, line)| (row + rows, line + lines)));
        self.rows += later.rows;
        self.lines += later.lines;
    }
}

impl Layout {
    #[inline]
    fn admits(&self, record: &Record, first: &[u8]) -> bool {
        let word = first.strip_suffix(b":").unwrap_or(first);
        let is_summary = first[0].is_ascii_alphabetic()
            && self.summary_words.iter().any(|summary| word.eq_ignore_ascii_case(summary.as_bytes()));
        !record.is_comment
            && !is_summary
            && record.width() >= self.min_width
            && (self.max_width..record.width()).all(|index| record.cell(index).is_empty())
    }
}

pub struct Scanner {
    layout: Layout,
    pub columns: Columns,
    /// The start of a row that the text so far has not finished.
    pub pending: Vec<u8>,
    /// Not rayon's global pool, which hangs in a forked child. `None` where threads cannot be started.
    threads: OnceLock<Option<ThreadPool>>,
}

impl Scanner {
    pub fn new(layout: Layout) -> Self {
        Self { columns: Columns::new(&layout), layout, pending: Vec::new(), threads: OnceLock::new() }
    }

    pub fn feed(&mut self, text: &[u8]) {
        let layout = &self.layout;
        let scan = |piece| {
            let mut columns = Columns::new(layout);
            let rest = columns.scan(piece, layout);
            (piece, columns, rest)
        };
        let pieces = pieces(text);
        let threads = if pieces.len() > 1 { self.threads.get_or_init(start_threads).as_ref() } else { None };
        let scanned: Vec<_> = match threads {
            Some(threads) => threads.install(|| pieces.into_par_iter().map(scan).collect()),
            None => pieces.into_iter().map(scan).collect(),
        };
        // Each piece was read as if it began a row. Where a quoted line break made that false, read it again.
        for (piece, columns, rest) in scanned {
            if self.pending.is_empty() {
                self.columns.append(columns);
                self.pending.extend(rest);
            } else {
                self.pending.extend(piece);
                self.pending = self.columns.scan(&self.pending, layout).to_vec();
            }
        }
    }
}

fn start_threads() -> Option<ThreadPool> {
    let cores = available_parallelism().ok()?.get();
    ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).build().ok()
}

fn pieces(mut text: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let line_end = text.get(PIECE_BYTES..).and_then(|beyond| memchr(b'\n', beyond));
        let (piece, rest) = text.split_at(line_end.map_or(text.len(), |at| PIECE_BYTES + at + 1));
        pieces.push(piece);
        text = rest;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Codes;

    fn scan(text: &str, block: usize) -> Columns {
        let mut scanner = Scanner::new(Layout {
            separator: Separator::Byte(b','),
            decimal: Decimal::Point,
            min_width: 2,
            max_width: 2,
            numbers: vec![1],
            labels: vec![0],
            summary_words: vec!["total".into()],
        });
        text.as_bytes().chunks(block).for_each(|block| scanner.feed(block));
        assert!(scanner.pending.is_empty());
        scanner.columns
    }

    #[test]
    fn where_the_text_is_cut_changes_nothing() {
        let text = "a,1\n\n\"b\n\"\"c\",2\n# it's \"odd\nTotal:,3\na,x\na,4,5\na,6,\n";
        for block in 1..=text.len() {
            let columns = scan(text, block);
            assert_eq!(columns.numbers[0].values, [1.0, 2.0, 6.0]);
            assert_eq!(columns.labels[0].names, [&b"a"[..], b"b\n\"c"]);
            assert_eq!(columns.odd_rows.iter().map(|odd| odd.line).collect::<Vec<_>>(), [4, 5, 6, 7]);
        }
    }

    #[test]
    fn pieces_join_in_order_across_quoted_line_breaks() {
        let text: String = (0..60_000).map(|row| format!("\"host\n{}\",{row}\n", row / 100)).collect();
        let columns = scan(&text, text.len());
        assert_eq!(columns.numbers[0].values, (0..60_000).map(f64::from).collect::<Vec<_>>());
        assert_eq!(columns.labels[0].codes, Codes::Wide((0..60_000).map(|row| row / 100).collect()));
    }
}
