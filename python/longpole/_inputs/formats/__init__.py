"""One module for each format, and their lists.

A benchmark's report has a ``Reader``, as one text may hold many reports. Any other file has a ``Format``.
"""

from longpole._inputs.formats import (
    darshan_trace,
    fio_json,
    fio_log,
    fio_terse,
    fio_text,
    gromacs,
    hpcc,
    imb,
    io500,
    ior_csv,
    ior_json,
    ior_log,
    ior_text,
    lammps,
    mdtest,
    namd,
    npb,
    nwchem,
    osu,
    own,
    strace,
    timed_write,
)

# The first that recognises a file has it.
FORMATS = (
    darshan_trace.FORMAT,
    timed_write.FORMAT,
    own.FORMAT,
    fio_log.FORMAT,
    ior_log.OPERATIONS,
    ior_log.RANKS,
    ior_log.SUMMARY,
    strace.FORMAT,
)
READERS = (
    ior_text.READER,
    ior_csv.READER,
    ior_json.READER,
    mdtest.READER,
    io500.READER,
    fio_json.READER,
    fio_text.READER,
    fio_terse.READER,
    hpcc.READER,
    npb.READER,
    imb.READER,
    osu.READER,
    namd.READER,
    nwchem.READER,
    lammps.READER,
    gromacs.READER,
)
TOOLS = tuple(dict.fromkeys(reader.tool for reader in READERS))
