import pytest
from longpole._features.probe.layouts import beegfs, cephfs
from longpole._features.probe.layouts.striping import Extent
from longpole._features.probe.layouts.tools import ToolError

MIRRORED = """\
Stripe pattern details:
+ Type: Buddy Mirror
+ Chunksize: 1M
+ Number of storage targets: desired: 4; actual: 2
+ Storage mirror buddy groups:
  + 1
  + 2
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").touch()
    return tmp_path / "file"


def test_beegfs_7_is_read_even_if_the_tool_of_8_is_there_and_fails(reference, install, tools, file):
    install("beegfs", "exit 1")
    install(
        "beegfs-ctl", f"test $1 = --getentryinfo && cat '{reference}/layouts/beegfs7-getentryinfo-file.txt'"
    )
    assert beegfs.read_file(tools, file).extents == (Extent(4, 2**19, (1203, 2101, 2102, 2103)),)


def test_beegfs_8_gives_the_actual_number_of_targets(beegfs_8, tools, file):
    assert beegfs.read_file(tools, file).extents == (Extent(3, 2**20, (101, 202, 7)),)


def test_buddy_groups_are_not_taken_for_targets():
    assert beegfs.parse_entry_info(MIRRORED).extents == (Extent(2, 2**20, pattern="buddy mirror"),)


def test_beegfs_without_details_or_tools_says_so(install, tools, file):
    with pytest.raises(ToolError, match="neither `beegfs` nor `beegfs-ctl`"):
        beegfs.read_file(tools, file)
    install("beegfs", "echo 'Stripe pattern details: <not available>'")
    with pytest.raises(ToolError, match="not available"):
        beegfs.read_file(tools, file)


def test_a_cephfs_layout_names_a_pool_and_no_target():
    text = "stripe_unit=1048576 stripe_count=8 object_size=4194304 pool=cephfs.a-1.data pool_namespace=x"
    assert cephfs.parse_layout(text).extents == (Extent(8, 2**20, pool="cephfs.a-1.data"),)


def test_a_file_without_a_cephfs_layout_says_so(tools, file):
    with pytest.raises(ToolError, match=r"`getxattr ceph.file.layout` failed: (Operation not supp|No data)"):
        cephfs.read_file(tools, file)
    with pytest.raises(ToolError, match="no layout"):
        cephfs.parse_layout("stripe_unit=big")
