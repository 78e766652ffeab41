//! Bindings of the table reader's row loop.

use longpole_table::{Cell, Codes, Decimal, Labels, Layout, Records, Scanner, Separator};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type PyLabels<'py> = (Vec<Vec<u8>>, Bound<'py, PyAny>);
type PyNumbers<'py> = (Bound<'py, PyArray1<f64>>, PyLabels<'py>);
type PyColumns<'py> = (Vec<PyNumbers<'py>>, Vec<PyLabels<'py>>, Vec<(usize, usize)>);

fn separator_from(text: &str) -> PyResult<Separator> {
    match text.as_bytes() {
        b"" => Ok(Separator::None),
        b" " => Ok(Separator::Blanks),
        &[byte] => Ok(Separator::Byte(byte)),
        _ => Err(PyValueError::new_err("a separator is one ASCII character")),
    }
}

fn decimal_from(mark: Option<char>) -> Decimal {
    match mark {
        Some(',') => Decimal::Comma,
        Some(_) => Decimal::Point,
        None => Decimal::Unsettled,
    }
}

fn labels_to_python(py: Python<'_>, labels: Labels) -> PyLabels<'_> {
    let codes = match labels.codes {
        Codes::Narrow(codes) => codes.into_pyarray(py).into_any(),
        Codes::Wide(codes) => codes.into_pyarray(py).into_any(),
    };
    (labels.names, codes)
}

#[pyfunction]
fn parse_cell(cell: &str, decimal: Option<char>) -> Option<(f64, String)> {
    match longpole_table::parse_cell(cell.as_bytes(), decimal_from(decimal)) {
        Cell::Number(value, unit) => Some((value, String::from_utf8_lossy(unit).into())),
        Cell::Missing => Some((f64::NAN, String::new())),
        Cell::Text => None,
    }
}

#[pyfunction]
fn split_rows(text: &str, separator: &str, limit: usize) -> PyResult<Vec<(usize, bool, Vec<String>)>> {
    let mut records = Records::new(text.as_bytes(), separator_from(separator)?);
    let (mut rows, mut line, mut filled) = (Vec::new(), 0, 0);
    while filled < limit
        && let Some(record) = records.read()
    {
        if record.cells().any(|cell| !cell.is_empty()) {
            let cells = record.cells().map(|cell| String::from_utf8_lossy(cell).into()).collect();
            rows.push((line, record.is_comment, cells));
            filled += usize::from(!record.is_comment);
        }
        line += record.lines;
    }
    Ok(rows)
}

#[pyclass(module = "longpole._native")]
struct TableScanner(Scanner);

#[pymethods]
impl TableScanner {
    #[new]
    fn new(
        separator: &str,
        decimal: Option<char>,
        widths: (usize, usize),
        numbers: Vec<usize>,
        labels: Vec<usize>,
        summary_words: Vec<String>,
    ) -> PyResult<Self> {
        let (separator, decimal) = (separator_from(separator)?, decimal_from(decimal));
        let (min_width, max_width) = widths;
        Ok(Self(Scanner::new(Layout {
            separator,
            decimal,
            min_width,
            max_width,
            numbers,
            labels,
            summary_words,
        })))
    }

    fn feed(&mut self, py: Python<'_>, text: &[u8]) -> Vec<(usize, usize, Vec<u8>)> {
        py.detach(|| self.0.feed(text));
        self.0.columns.odd_rows.drain(..).map(|odd| (odd.line, odd.rows_before, odd.text)).collect()
    }

    #[getter]
    fn lines(&self) -> usize {
        self.0.columns.lines
    }

    #[getter]
    fn pending(&self) -> &[u8] {
        &self.0.pending
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyColumns<'py> {
        let columns = std::mem::take(&mut self.0.columns);
        let numbers = columns.numbers.into_iter();
        (
            numbers
                .map(|column| (column.values.into_pyarray(py), labels_to_python(py, column.units)))
                .collect(),
            columns.labels.into_iter().map(|labels| labels_to_python(py, labels)).collect(),
            columns.jumps,
        )
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parse_cell, module)?)?;
    module.add_function(wrap_pyfunction!(split_rows, module)?)?;
    module.add_class::<TableScanner>()
}
