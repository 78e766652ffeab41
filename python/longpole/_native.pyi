"""The native core, built from crates/python."""
