"""Builds the wheel and the sdist: maturin, plus the worker and a toolchain if there is none."""
