"""One module for each tool, with a ``Reader`` for each of its formats."""

from longpole._inputs.formats import (
    fio_json,
    fio_terse,
    fio_text,
    gromacs,
    hpcc,
    imb,
    io500,
    ior_csv,
    ior_json,
    ior_text,
    lammps,
    mdtest,
    namd,
    npb,
    nwchem,
    osu,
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
