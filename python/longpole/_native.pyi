"""The native core, built from crates/python."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

# --- table

_RawLabels = tuple[list[bytes], NDArray[np.unsignedinteger]]

def parse_cell(cell: str, decimal: str | None) -> tuple[float, str] | None:
    """The number and the unit after it; NaN for a missing value; None for text."""

def split_rows(text: str, separator: str, limit: int) -> list[tuple[int, bool, list[str]]]:
    """Line (from 0), whether it is a comment, and cells, of the first whole rows that are not blank.

    The separator " " is any run of blanks, and "" is none. Comments do not count toward ``limit``.
    """

class TableScanner:
    """Collects columns from text whose lines end in a line feed. See crates/table for the arguments."""

    def __init__(
        self,
        separator: str,
        decimal: str | None,
        widths: tuple[int, int],
        numbers: list[int],
        labels: list[int],
        summary_words: list[str],
    ) -> None: ...
    def feed(self, text: bytes) -> list[tuple[int, int, bytes]]:
        """Line, number of rows before, and text, of each row that did not fit."""
    @property
    def lines(self) -> int: ...
    @property
    def pending(self) -> bytes:
        """The start of a row that the text so far has not finished."""
    def finish(
        self,
    ) -> tuple[list[tuple[NDArray[np.float64], _RawLabels]], list[_RawLabels], list[tuple[int, int]]]:
        """Numbers with their units, labels, and (row, line) wherever lines were skipped."""

# --- stats

TRUSTED_COUNT: float

class Unusable(ValueError): ...
class NoFit(ValueError): ...

class Sample:
    def __init__(self, values: NDArray[np.float64]) -> None: ...
    def summary(self) -> str: ...
    def rank(self, options: bytes) -> str: ...
    def congestion(self, baseline: Sample, bootstrap: bytes) -> str: ...
    def predictor(self, options: bytes) -> Predictor: ...

class Predictor:
    def curve(self) -> str: ...
    def table(self, chances: NDArray[np.float64]) -> NDArray[np.float64]: ...

def predict(targets: list[Predictor], question: bytes) -> str: ...
def estimate(values: NDArray[np.float64], family: bytes) -> str: ...
def evaluate(distribution: bytes, function: str, points: NDArray[np.float64]) -> NDArray[np.float64]: ...
def evaluate_curve(curve: bytes, function: str, points: NDArray[np.float64]) -> NDArray[np.float64]: ...
def medians(values: NDArray[np.float64], codes: NDArray[np.intp], count: int) -> NDArray[np.float64]: ...
def levels(values: NDArray[np.float64], codes: NDArray[np.intp], count: int) -> NDArray[np.float64]: ...
def student_sf(t: float, freedom: float) -> float: ...
def student_isf(chance: float, freedom: float) -> float: ...
def binomial_sf(allowed: int, trials: int, chance: float) -> float: ...

# --- changes

LEAST_SHIFT: float

def detect_changes(values: NDArray[np.float64], worse: int) -> str:
    """``values`` are finite. ``worse`` is 1 if larger is worse, -1 if smaller is, or else 0."""

# --- trace

class BadTrace(ValueError): ...

class Graph:
    """A trace's dependency graph. See crates/graph."""

    def __init__(self, folder: str, selection: str) -> None: ...
    def folders(self) -> str: ...
    @property
    def paths(self) -> list[str]: ...
    def summary(self) -> str: ...
    def write_text(self, out: BinaryIO) -> None: ...
    def write_timeline(self, out: BinaryIO) -> None: ...
    def write_samples(self, out: BinaryIO, hosts: list[str], files: list[str]) -> None:
        """The rows, with these cells for the trace's hosts and ``paths``."""

def graph_rows(graph: Graph) -> dict[str, NDArray[Any]]:
    """The columns of a row in crates/graph, and each row's ``start``."""

def graph_tables(graph: Graph) -> str: ...
def rewrite_graph(
    graph: Graph, rows: dict[str, NDArray[Any]], parents: list[int]
) -> tuple[Graph, float] | None:
    """The graph of changed rows and its running time, or None for a cycle. Each parent gets a new thread."""

def save_graph(graph: Graph, original: Graph, folder: Path) -> None: ...
def is_system_file(path: str) -> bool: ...
def trace_layouts(folder: str, selection: str) -> str:
    """JSON: pairs of a layout and its use. See crates/trace."""

def write_trace(folder: str, hosts: str, files: str, tasks: Iterable[tuple[int, str, str]]) -> None:
    """Saves the types of crates/trace, given as JSON. A task is its host's index, itself and its events."""

# --- throttling. See crates/merge. Options and answers are JSON.

class RunsDiffer(ValueError): ...

def survey_run(base: Path) -> str: ...
def check_run(run: Path) -> str: ...
def compare_runs(base: Path, run: Path) -> None: ...
def merge_runs(base: Path, runs: list[Path], out: Path, options: str) -> str: ...
def anonymise_run(run: Path) -> None: ...

# --- forecast

class Unscalable(ValueError): ...

class Script:
    """A graph, ready to be simulated, with its own ranks or with more. See crates/simulation."""

    def __init__(self, graph: Graph, ranks: int | None) -> None: ...
    @property
    def outline(self) -> str: ...
    def run(
        self, curves: NDArray[np.float64], setting: bytes, seed: int, runs: int, waiting: bool
    ) -> NDArray[np.float64]:
        """``curves`` is variants by curves by points. Returns each variant's running times in turn.

        With ``waiting``, it returns the shares of their time that loops wait for their workers instead.
        """

def curve_chances() -> NDArray[np.float64]: ...
def rehearse(curves: NDArray[np.float64], rehearsal: bytes) -> NDArray[np.float64]: ...
def burst_waits(curves: NDArray[np.float64], burst: bytes, levels: list[float]) -> NDArray[np.float64]:
    """``curves`` is variants by curves by points. Returns each variant's wait at each level."""
