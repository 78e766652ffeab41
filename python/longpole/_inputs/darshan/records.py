"""The fields of the counters' records, in each version of their modules.

Every field has eight bytes. Those that begin with F_ are floats. A name like DUPS:4- is there from version 4
on, and FOPENS:-1 up to version 1.
"""

import numpy as np

SIZES = (
    *("0_100", "100_1K", "1K_10K", "10K_100K", "100K_1M"),
    *("1M_4M", "4M_10M", "10M_100M", "100M_1G", "1G_PLUS"),
)


def _sizes(infix: str) -> str:
    return " ".join(f"SIZE_{side}{infix}_{size}" for side in ("READ", "WRITE") for size in SIZES)


def _commonest(what: str) -> str:
    return " ".join(f"{what}{place}_{part}" for part in (what, "COUNT") for place in range(1, 5))


_RANKS = "FASTEST_RANK FASTEST_RANK_BYTES SLOWEST_RANK SLOWEST_RANK_BYTES"
_RANK_TIMES = "F_FASTEST_RANK_TIME F_SLOWEST_RANK_TIME F_VARIANCE_RANK_TIME F_VARIANCE_RANK_BYTES"
_TIMES = f"""
    F_OPEN_START_TIMESTAMP F_READ_START_TIMESTAMP F_WRITE_START_TIMESTAMP F_CLOSE_START_TIMESTAMP:3-
    F_OPEN_END_TIMESTAMP:3- F_READ_END_TIMESTAMP F_WRITE_END_TIMESTAMP F_CLOSE_END_TIMESTAMP
    F_READ_TIME F_WRITE_TIME F_META_TIME F_MAX_READ_TIME F_MAX_WRITE_TIME {_RANK_TIMES}"""

_FIELDS = {
    "POSIX": f"""
        OPENS FILENOS:4- DUPS:4- READS WRITES SEEKS STATS MMAPS FOPENS:-1 FREADS:-1 FWRITES:-1 FSEEKS:-1
        FSYNCS FDSYNCS RENAME_SOURCES:4- RENAME_TARGETS:4- RENAMED_FROM:4- MODE BYTES_READ BYTES_WRITTEN
        MAX_BYTE_READ MAX_BYTE_WRITTEN CONSEC_READS CONSEC_WRITES SEQ_READS SEQ_WRITES RW_SWITCHES
        MEM_NOT_ALIGNED MEM_ALIGNMENT FILE_NOT_ALIGNED FILE_ALIGNMENT MAX_READ_TIME_SIZE MAX_WRITE_TIME_SIZE
        {_sizes("")} {_commonest("STRIDE")} {_commonest("ACCESS")} {_RANKS} {_TIMES}""",
    "MPI-IO": f"""
        INDEP_OPENS COLL_OPENS INDEP_READS INDEP_WRITES COLL_READS COLL_WRITES SPLIT_READS SPLIT_WRITES
        NB_READS NB_WRITES SYNCS HINTS VIEWS MODE BYTES_READ BYTES_WRITTEN RW_SWITCHES
        MAX_READ_TIME_SIZE MAX_WRITE_TIME_SIZE {_sizes("_AGG")} {_commonest("ACCESS")} {_RANKS} {_TIMES}""",
    "STDIO": f"""
        OPENS FDOPENS:2- READS WRITES SEEKS FLUSHES BYTES_WRITTEN BYTES_READ MAX_BYTE_READ MAX_BYTE_WRITTEN
        {_RANKS} F_META_TIME F_WRITE_TIME F_READ_TIME
        F_OPEN_START_TIMESTAMP F_CLOSE_START_TIMESTAMP F_WRITE_START_TIMESTAMP F_READ_START_TIMESTAMP
        F_OPEN_END_TIMESTAMP F_CLOSE_END_TIMESTAMP F_WRITE_END_TIMESTAMP F_READ_END_TIMESTAMP
        {_RANK_TIMES}""",
}


def record_type(layer: str, version: int, order: str) -> np.dtype[np.void]:
    """``order`` is < or >."""
    fields = [("ID", f"{order}u8"), ("RANK", f"{order}i8")]
    for field in _FIELDS[layer].split():
        name, _, versions = field.partition(":")
        first, _, last = versions.partition("-")
        if int(first or version) <= version <= int(last or version):
            fields.append((name, order + ("f8" if name.startswith("F_") else "i8")))
    return np.dtype(fields)
