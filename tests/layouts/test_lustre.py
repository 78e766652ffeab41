import pytest
from longpole._features.probe.layouts import lustre
from longpole._features.probe.layouts.lustre import WantedLayout
from longpole._features.probe.layouts.striping import Extent
from longpole._features.probe.layouts.tools import ToolError

MIB = 2**20
ON_MDT = Extent(0, MIB, pattern="mdt", end=MIB)
PUBLISHED = {
    "one-stripe": [Extent(1, MIB, (75,))],
    "four-stripes": [Extent(4, MIB, (6, 1, 19, 15))],
    "dom-uninstantiated": [ON_MDT, Extent(-1, 4 * MIB, start=MIB)],
    "dom-written": [ON_MDT, Extent(2, 4 * MIB, (0, 1), start=MIB)],
    "self-extending": [Extent(1, 4 * MIB, (1,), end=1024 * MIB), Extent(2, 4 * MIB, start=1024 * MIB)],
    "mirrored-pools": [
        Extent(2, 4 * MIB, (1, 0), "flash"),
        Extent(6, 4 * MIB, (3, 4, 5, 6, 7, 2), "archive"),
    ],
}

SELF_EXTENDING_DIRECTORY = """\
  lcm_layout_gen:    0
  lcm_mirror_count:  1
  lcm_entry_count:   3
    lcme_id:             N/A
    lcme_mirror_id:      N/A
    lcme_flags:          0
    lcme_extent.e_start: 0
    lcme_extent.e_end:   67108864
      stripe_count:  1       stripe_size:   1048576       pattern:       raid0,compress       stripe_offset: -1       pool:          nvme

    lcme_id:             N/A
    lcme_flags:          extension
    lcme_extent.e_start: 67108864
    lcme_extent.e_end:   1073741824
      stripe_count:  0       extension_size: 67108864       pattern:       raid0       stripe_offset: -1

    lcme_id:             N/A
    lcme_flags:          0
    lcme_extent.e_start: 1073741824
    lcme_extent.e_end:   EOF
      stripe_count:  -1       stripe_size:   4194304       pattern:       raid0       stripe_offset: -1
"""  # noqa: E501


def published(reference, name):
    return lustre.parse_getstripe((reference / f"layouts/lfs-getstripe-{name}.txt").read_text())


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_layouts_are_read_in_full(reference, name):
    assert list(published(reference, name).extents) == PUBLISHED[name]


@pytest.mark.parametrize("name", ["dom-written", "dom-uninstantiated", "mirrored-pools"])
@pytest.mark.parametrize("file_bytes", [4096, 8 * MIB])
def test_data_on_the_mdt_or_in_mirrors_has_no_single_stripe_count(reference, name, file_bytes):
    assert published(reference, name).uniform(file_bytes) is None


def test_mirrors_are_told_from_later_components_in_the_description(reference):
    assert str(published(reference, "dom-written")) == "mdt up to 1 MiB; then raid0 2 x 4 MiB"
    mirrored = "raid0 2 x 4 MiB in pool flash; mirror raid0 6 x 4 MiB in pool archive"
    assert str(published(reference, "mirrored-pools")) == mirrored


def test_a_progressive_layout_has_one_stripe_count_only_within_its_first_component():
    striping = lustre.parse_getstripe(SELF_EXTENDING_DIRECTORY)
    assert str(striping) == "raid0,compress 1 x 1 MiB in pool nvme up to 1 GiB; then raid0 all x 4 MiB"
    assert striping.pool == "nvme"
    assert striping.uniform(1024 * MIB) == striping.extents[0]
    assert striping.uniform(1024 * MIB + 1) is None


@pytest.mark.parametrize("text", ["", "f has no stripe info", "lmm_stripe_count: x\nlmm_stripe_size: 1"])
def test_what_is_not_a_layout_is_refused(text):
    with pytest.raises(ToolError, match="no layout"):
        lustre.parse_getstripe(text)


def obstacles(*arguments):
    return {index: ost.obstacle for index, ost in lustre.list_osts(*arguments).items()}


def test_a_published_listing_of_two_file_systems_keeps_them_apart(reference, install, tools, tmp_path):
    listing = reference / "layouts/lfs-df-two-filesystems.txt"
    assert [ost.obstacle for ost in lustre.parse_df(listing.read_text()).values()] == [None] * (24 + 36)
    rows = "".join(f"{index}: snx11035-OST{index:04x}_UUID ACTIVE\n" for index in range(25))
    install("lfs", f"test $1 = df && cat '{listing}' || printf 'OBDS::\n{rows}'")
    assert obstacles(tools, tmp_path) == dict.fromkeys(range(24)) | {24: "not answering"}


def test_each_ost_that_can_take_no_file_has_its_reason(site, tools, tmp_path):
    states = {26: "", 2: "inactive", 3: "R", 4: "DN", 5: "S", 6: "I", 7: 100, 10: "dead", 11: "D", 12: 95}
    site.configure(osts=states)
    assert list(obstacles(tools, tmp_path).items()) == [
        (2, "inactive"),
        (3, "read-only"),
        (4, "no-create"),
        (5, "full"),
        (6, "out of inodes"),
        (7, "full"),
        (10, "not answering"),
        (11, None),
        (12, None),
        (26, None),
    ]


def test_a_pool_limits_the_osts(site, tools, tmp_path):
    site.configure(pools={"flash": [1, 5]})
    assert obstacles(tools, tmp_path, "flash") == {1: None, 5: None}


def test_a_new_file_gets_the_layout_of_its_directory_whatever_that_is_called(site, tools, tmp_path):
    directory = tmp_path / "it's $(odd); pool: x\n 3 4 0x5 0"
    directory.mkdir()
    lustre.set_default(tools, directory, WantedLayout(2, 2 * MIB, (5, 0)))
    (directory / "file").touch()
    assert lustre.read_file(tools, directory / "file").extents == (Extent(2, 2 * MIB, (5, 0)),)
    assert lustre.read_default(tools, directory).extents == (Extent(2, 2 * MIB),)


def test_a_ban_on_choosing_layouts_is_noticed_although_lfs_succeeds(site, tools, tmp_path):
    lustre.check_allowed(tools, tmp_path / "first")
    site.configure(restricted=True)
    with pytest.raises(ToolError, match="does not let users choose"):
        lustre.check_allowed(tools, tmp_path / "second")


def test_a_refusal_is_passed_on_in_the_words_of_lfs(site, tools, tmp_path):
    site.configure(refused=[3])
    with pytest.raises(ToolError, match=r"`lfs setstripe` failed: .*Invalid argument"):
        lustre.set_default(tools, tmp_path, WantedLayout(1, osts=(3,)))
