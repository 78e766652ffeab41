"""Fixtures that read a sample file as any CSV reader would."""

import csv
import gzip
import json

import pytest


@pytest.fixture
def out(tmp_path):
    return tmp_path / "samples.csv"


def lines_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()


@pytest.fixture
def rows():
    return lambda path: list(csv.DictReader(line for line in lines_of(path) if not line.startswith("#")))


@pytest.fixture
def header():
    def read(path):
        pairs = (line[2:].split(": ", 1) for line in lines_of(path)[1:] if line.startswith("#"))
        return {key: json.loads(value) for key, value in pairs}

    return read
