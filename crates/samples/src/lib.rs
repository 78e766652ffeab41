//! The rows of a sample file, for the probe and for the export of a trace.

use serde::Deserialize;

type Nanos = u64;

const SECOND: Nanos = 1_000_000_000;

/// The line above the rows.
pub const COLUMNS: &str = "round,rank,host,target,op,bytes,offset,concurrency,api,cache,stripe_count,\
                           stripe_size,start,seconds,open_seconds,sync_seconds,close_seconds,error\n";

/// How a request was made. What is not known stays empty.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    pub concurrency: Option<u64>,
    pub api: String,
    pub cache: String,
    pub stripe_count: Option<u64>,
    pub stripe_size: Option<u64>,
}

/// Conditions as text, made once for the many rows that share them.
#[derive(Deserialize)]
#[serde(from = "Conditions")]
pub struct ConditionCells(String);

impl From<Conditions> for ConditionCells {
    fn from(Conditions { concurrency, api, cache, stripe_count, stripe_size }: Conditions) -> Self {
        let [concurrency, stripe_count, stripe_size] = [concurrency, stripe_count, stripe_size]
            .map(|cell| cell.map_or(String::new(), |n| n.to_string()));
        Self([concurrency, api, cache, stripe_count, stripe_size].join(","))
    }
}

/// Its texts are already escaped.
pub struct Row<'a> {
    pub round: Option<u64>,
    pub rank: u64,
    pub host: &'a str,
    pub target: &'a str,
    pub op: &'a str,
    /// Of a request that was split over several targets.
    pub is_part: bool,
    pub bytes: u64,
    pub offset: u64,
    pub conditions: &'a ConditionCells,
    pub start: Nanos,
    pub response: Nanos,
    pub open: Nanos,
    pub sync: Nanos,
    pub close: Nanos,
    pub error: &'a str,
}

impl Row<'_> {
    pub fn write(&self, text: &mut Vec<u8>) {
        match self.round {
            Some(round) => push_numbers(text, [round]),
            None => push_cell(text, ""),
        }
        push_numbers(text, [self.rank]);
        push_cell(text, self.host);
        push_cell(text, self.target);
        text.extend_from_slice(self.op.as_bytes());
        push_cell(text, if self.is_part { "-part" } else { "" });
        push_numbers(text, [self.bytes, self.offset]);
        push_cell(text, &self.conditions.0);
        for time in [self.start, self.response, self.open, self.sync, self.close] {
            push_seconds(text, time);
            text.push(b',');
        }
        text.extend_from_slice(self.error.as_bytes());
        text.push(b'\n');
    }
}

#[inline]
fn push_cell(text: &mut Vec<u8>, cell: &str) {
    text.extend_from_slice(cell.as_bytes());
    text.push(b',');
}

#[inline]
fn push_numbers<const N: usize>(text: &mut Vec<u8>, numbers: [u64; N]) {
    for number in numbers {
        push_integer(text, number);
        text.push(b',');
    }
}

#[inline]
fn push_integer(text: &mut Vec<u8>, number: u64) {
    match number {
        0..10 => text.push(b'0' + number as u8), // as most ranks and whole seconds are
        _ => text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

#[inline]
fn push_seconds(text: &mut Vec<u8>, time: Nanos) {
    if time == 0 {
        return text.push(b'0');
    }
    push_integer(text, time / SECOND);
    // A leading 1 keeps the fraction's zeros, and then becomes the point.
    let point = text.len();
    push_integer(text, SECOND + time % SECOND);
    text[point] = b'.';
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_exact_to_the_nanosecond() {
        let cases =
            [(0, "0"), (1, "0.000000001"), (SECOND, "1.000000000"), (86_400_050_000_000, "86400.050000000")];
        for (time, expected) in cases {
            let mut text = Vec::new();
            push_seconds(&mut text, time);
            assert_eq!(text, expected.as_bytes());
        }
    }
}
