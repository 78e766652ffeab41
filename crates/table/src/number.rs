//! Numbers as people write them: `12.5`, `1.234,5`, `1 234 ms`, `n/a`.

/// The mark before the fraction. The other of point and comma may then group thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decimal {
    Point,
    Comma,
    /// A point, but nothing has shown it yet: `1,234` could mean two things, so it is not a number.
    Unsettled,
}

#[derive(Debug, PartialEq)]
pub enum Cell<'a> {
    /// A value, and the unit written after it, if any.
    Number(f64, &'a [u8]),
    Missing,
    Text,
}

const MISSING: [&str; 12] = ["", "-", "--", "–", "—", "na", "n/a", "#n/a", "<na>", "nat", "null", "none"];
const SPACES: [&str; 4] = [" ", "\u{a0}", "\u{202f}", "\u{2009}"];
const APOSTROPHES: [&str; 2] = ["'", "’"];
const MINUS: &str = "−";

/// What a trimmed cell holds.
#[inline]
pub fn parse_cell(cell: &[u8], decimal: Decimal) -> Cell<'_> {
    if decimal != Decimal::Comma
        && let Ok(value) = fast_float2::parse::<f64, _>(cell)
    {
        return if value.is_nan() { Cell::Missing } else { Cell::Number(value, &[]) };
    }
    parse_spelled(cell, decimal).unwrap_or_else(|| match fast_float2::parse::<f64, _>(cell) {
        Ok(value) if value.is_nan() => Cell::Missing,
        Ok(value) if value.is_infinite() => Cell::Number(value, &[]),
        _ if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes())) => Cell::Missing,
        _ => Cell::Text,
    })
}

/// Rewrites the number in the plain form, so that it rounds exactly as the plain form would.
fn parse_spelled(cell: &[u8], decimal: Decimal) -> Option<Cell<'_>> {
    let (mark, grouping): (&str, &[&str]) = match decimal {
        Decimal::Point => (".", &[","]),
        Decimal::Comma => (",", &["."]),
        Decimal::Unsettled => (".", &[]),
    };
    let mut rest = Cursor(cell);
    let mut plain = Vec::with_capacity(cell.len());
    match rest.take_any(&["-", MINUS, "+"]) {
        Some("+") | None => {}
        Some(_) => plain.push(b'-'),
    }
    let leading = rest.take_digits();
    plain.extend(leading);
    if matches!(leading, [b'1'..=b'9', ..]) && leading.len() <= 3 {
        while let Some(group) = rest.take_group(grouping) {
            plain.extend(group);
        }
    }
    if rest.take_any(&[mark]).is_some() {
        plain.push(b'.');
        plain.extend(rest.take_digits());
    }
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = rest.0 {
        plain.extend(rest.take(2));
        plain.extend(rest.take_digits());
    }
    while rest.take_any(&SPACES).is_some() {}
    let value = fast_float2::parse(&plain).ok()?;
    let is_unit = |&byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii() || b"/%".contains(&byte);
    rest.0.iter().all(is_unit).then_some(Cell::Number(value, rest.0))
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    fn take_any<'w>(&mut self, words: &[&'w str]) -> Option<&'w str> {
        let word = words.iter().find(|word| self.0.starts_with(word.as_bytes()))?;
        self.take(word.len());
        Some(word)
    }

    fn take_digits(&mut self) -> &'a [u8] {
        self.take(self.0.iter().take_while(|byte| byte.is_ascii_digit()).count())
    }

    /// A thousands separator and exactly three digits, or nothing at all.
    fn take_group(&mut self, grouping: &[&str]) -> Option<&'a [u8]> {
        let mut ahead = *self;
        [grouping, &SPACES, &APOSTROPHES].iter().find_map(|marks| ahead.take_any(marks))?;
        let digits = ahead.take_digits();
        (digits.len() == 3).then(|| {
            *self = ahead;
            digits
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Decimal::*, *};

    #[test]
    fn spellings_give_the_plain_value() {
        for (text, decimal, value, unit) in [
            ("1,234.5", Point, 1234.5, ""),
            ("1.234,5", Comma, 1234.5, ""),
            ("1\u{a0}234,5\u{a0}µs", Comma, 1234.5, "µs"),
            ("1'234'567", Unsettled, 1234567.0, ""),
            ("−1,5E-3s", Comma, -1.5e-3, "s"),
            (".5 MB/s", Point, 0.5, "MB/s"),
        ] {
            assert_eq!(parse_cell(text.as_bytes(), decimal), Cell::Number(value, unit.as_bytes()), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_text() {
        for (text, decimal) in [
            ("1,234", Unsettled),
            ("12,5", Point),
            ("0,123", Point),
            ("12.5", Comma),
            ("2024-01-02", Point),
            ("1m30s", Point),
            ("12 34", Point),
            ("ms", Point),
        ] {
            assert_eq!(parse_cell(text.as_bytes(), decimal), Cell::Text, "{text}");
        }
    }
}
