//! Reads the columns of a large delimited table.
//!
//! This is the row loop only. The caller works out the [`Layout`] from the first lines, feeds the rest
//! to a [`Scanner`] as text whose lines end in `\n`, and judges the rows that do not fit.

mod labels;
mod number;
mod records;
mod scanner;

pub use labels::{Codes, Labels};
pub use number::{Cell, Decimal, parse_cell};
pub use records::{Record, Records, Separator};
pub use scanner::{Columns, Layout, Numbers, OddRow, Scanner};
