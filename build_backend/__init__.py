"""Builds the wheel and the sdist: pdm-backend, plus the native parts and a toolchain if there is none."""
