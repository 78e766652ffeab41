"""Darshan's records as rows, and the child process that reads a log's: ``darshan_rows.py LOG FOLDER WHAT``.

Requests are those of the POSIX layer. MPI-IO and HDF5 pass through it, so theirs would count twice.
"""

import json
import sys
from array import array
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

Record = dict[str, Any]
_NUMBERS = ("rank", "target", "bytes", "offset", "start", "seconds")
LAYERS = ("POSIX", "STDIO", "MPI-IO")
_TEXTS = ("op", "host", "path")


class Rows:
    def __init__(self) -> None:
        self.columns = {name: array("d") for name in _NUMBERS}
        self.codes = {name: array("I") for name in _TEXTS}
        self.names: dict[str, dict[str, int]] = {name: {} for name in _TEXTS}

    def __len__(self) -> int:
        return len(self.columns["seconds"])

    def add(self, **row: Any) -> None:
        for name, column in self.columns.items():
            column.append(row.get(name, np.nan))
        for name, known in self.names.items():
            self.codes[name].append(known.setdefault(row.get(name, ""), len(known)))


def target_of(layout: list[Record], first: int, last: int) -> float:
    """The one OST that holds these bytes of a file, or NaN if there are several or the layout is unknown."""
    targets = set()
    for component in layout:
        counters, osts = component["counters"], component["ost_ids"]
        begin, end, size = (
            int(counters[f"LUSTRE_COMP_{name}"]) for name in ("EXT_START", "EXT_END", "STRIPE_SIZE")
        )
        if last < begin or 0 <= end <= first:
            continue
        if not osts or size <= 0 or (len(osts) > 1 and first // size != last // size):
            return np.nan
        targets.add(osts[first // size % len(osts)])
    return float(targets.pop()) if len(targets) == 1 and min(targets) >= 0 else np.nan


def _add_requests(rows: Rows, record: Record, path: str, layout: list[Record]) -> None:
    for op in ("write", "read"):
        for segment in record.get(f"{op}_segments", ()):
            offset, length = segment["offset"], segment["length"]
            rows.add(
                op=op,
                rank=record["rank"],
                host=record["hostname"],
                path=path,
                target=segment.get("target", target_of(layout, offset, offset + max(length - 1, 0))),
                bytes=length,
                offset=offset,
                start=segment["start_time"],
                seconds=segment["end_time"] - segment["start_time"],
            )


def _add_totals(rows: Rows, record: Record, path: str, layout: list[Record]) -> None:
    counters, times = record["counters"], record["fcounters"]
    for op, done in (("write", "WRITTEN"), ("read", "READ")):
        if counters[f"POSIX_{op.upper()}S"] > 0 or times[f"POSIX_F_{op.upper()}_TIME"] > 0:
            rows.add(
                op=op,
                rank=record["rank"],
                path=path,
                target=target_of(layout, 0, int(counters[f"POSIX_MAX_BYTE_{done}"])),
                bytes=counters[f"POSIX_BYTES_{done}"],
                start=times[f"POSIX_F_{op.upper()}_START_TIMESTAMP"],
                seconds=times[f"POSIX_F_{op.upper()}_TIME"],
            )


def collect(
    traces: Iterable[Record],
    totals: Iterable[Record],
    paths: Mapping[object, str],
    layouts: Mapping[object, list[Record]],
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns, and facts about them. The totals are read only if there is no trace."""
    rows, shared_files = Rows(), 0
    for record in traces:
        _add_requests(rows, record, paths.get(record["id"], ""), layouts.get(record["id"], []))
    traced = len(rows) > 0
    for record in () if traced else totals:
        if record["rank"] >= 0:
            _add_totals(rows, record, paths.get(record["id"], ""), layouts.get(record["id"], []))
        elif record["counters"]["POSIX_READS"] + record["counters"]["POSIX_WRITES"] > 0:
            shared_files += 1

    # The log is ordered by file, but dependence between samples shows only in order of time.
    order = np.argsort(rows.columns["start"], kind="stable") if traced else slice(None)
    columns = {name: np.array(column)[order] for name, column in (rows.columns | rows.codes).items()}
    names = {name: list(known) for name, known in rows.names.items()}
    return columns, {"names": names, "traced": traced, "shared_files": shared_files}


def collect_counters(
    layers: Mapping[str, Iterable[Record]],
    paths: Mapping[object, str],
    layouts: Mapping[object, list[Record]],
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A column for each counter, with a row for each record of its layer, and facts about them."""
    columns: dict[str, Any] = {}
    files: dict[object, int] = {}
    for layer, found in layers.items():
        prefix, records = layer.replace("-", ""), list(found)
        columns[f"{prefix}_FILE"] = np.array(
            [files.setdefault(one["id"], len(files)) for one in records], int
        )
        columns[f"{prefix}_RANK"] = np.array([one["rank"] for one in records], int)
        for part in ("counters", "fcounters") if records else ():
            columns |= {
                name: np.array([one[part].get(name, 0) for one in records], float)
                for name in records[0][part]
            }
    # Most of a large file lies in the last component that has targets.
    used = [
        [part for part in layouts.get(file, []) if min(part["ost_ids"], default=-1) >= 0] for file in files
    ]
    columns |= {
        "STRIPE_SIZE": np.array(
            [parts[-1]["counters"]["LUSTRE_COMP_STRIPE_SIZE"] if parts else 0 for parts in used]
        ),
        "STRIPE_COUNT": np.array([len(parts[-1]["ost_ids"]) if parts else 0 for parts in used]),
        "FIRST_OST": np.array([parts[-1]["ost_ids"][0] if parts else -1 for parts in used]),
    }
    return columns, {"paths": [paths.get(file, "") for file in files], "traced": False}


def main(log_path: str, folder: Path, counters: bool) -> None:
    from darshan.backend import cffi_backend as backend

    def records(module: str) -> Iterator[Record]:
        while record := backend.log_get_record(log, module, dtype="dict"):
            yield record

    log = backend.log_open(log_path)
    if not log["handle"]:
        sys.exit("Error: the log's header is not valid")
    modules, paths = backend.log_get_modules(log), backend.log_get_name_records(log)
    layouts = {record["id"]: record["components"] for record in records("LUSTRE")}
    if counters:
        columns, facts = collect_counters({layer: records(layer) for layer in LAYERS}, paths, layouts)
    else:
        columns, facts = collect(records("DXT_POSIX"), records("POSIX"), paths, layouts)
    np.savez(folder / "rows.npz", **columns)
    job, traced = backend.log_get_job(log), facts["traced"]
    facts |= {
        "trace_unreadable": "DXT_POSIX" in modules and not traced and not counters,
        "modules": {name: not module["partial_flag"] for name, module in modules.items()},
        "partial": modules.get("DXT_POSIX" if traced else "POSIX", {}).get("partial_flag", False),
        "ranks": job["nprocs"],
        "seconds": job["run_time"],
        "command": backend.log_get_exe(log),
    }
    (folder / "facts.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3] == "counters")
