//! Reads the columns of a large delimited table.
