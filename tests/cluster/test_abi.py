from pathlib import Path

from testbed.system import CHECKOUT, compile_c


def test_the_table_agrees_with_the_real_header(hosts, mpi, tmp_path):
    entries = (CHECKOUT / "crates/mpi/abi.def").read_text().count("\nABI_")
    check = compile_c(tmp_path / "check", Path(__file__).with_name("abi_check.c"), compiler=mpi.compiler)
    assert hosts.run(check) == f"{entries} entries\n"
