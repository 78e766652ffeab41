import re
import subprocess
from pathlib import Path

import longpole
import msgspec
import pytest
from longpole._features.monitor.config.load import read_settings
from longpole._features.monitor.config.resource import Resource
from longpole._features.monitor.config.schema import Kernel
from monitor.sites import AWKWARD

HEAD = 'version = 1\n[[resource]]\nname = "a"\ndirectories = ["/scratch"]\n'
PROBE = HEAD + '[[kernel]]\nname = "probe"\n'
MANUAL = (Path(__file__).parents[2] / "docs/reference/monitor.md").read_text()

MISTAKES = [
    (HEAD + 'partiton = "x"', 'key "partiton" of [[resource]] 1 (a)', 'Did you mean "partition"?'),
    (HEAD + 'queue = "x"', 'key "queue"', 'Did you mean "partition"?'),
    (HEAD + 'scheduler = "Slurm"', 'key "scheduler"', 'Did you mean "slurm"?'),
    (HEAD + 'partition = "x"', 'key "scheduler"', 'needs scheduler = "slurm"'),
    (HEAD + 'modules = "gcc"', 'key "modules"', 'Write ["gcc"].'),
    (HEAD + 'max_queued = "5"', 'key "max_queued"', "Leave out the quotes."),
    (HEAD + "max_queued = 0", 'key "max_queued"', "1 or more"),
    (HEAD + "max_node_hours_per_week = nan", 'key "max_node_hours_per_week"', "0 or more"),
    (HEAD + "account = 1234", 'key "account"', 'Write "1234".'),
    (HEAD + 'store = "/x"', 'key "store"', "top of the file"),
    (HEAD + 'sbatch_options = ["-C cpu"]', 'key "sbatch_options"', '"--constraint=cpu"'),
    (HEAD + 'sbatch_options = ["--array=1-9"]', 'key "sbatch_options"', "Remove it."),
    (HEAD + '[[resource]]\nname = "a"', 'key "name" of [[resource]] 2', "of its own"),
    (HEAD + '[kernel]\nname = "probe"', 'key "kernel"', "double brackets"),
    (HEAD + '[[kernels]]\nname = "probe"', 'key "kernels"', 'Did you mean "kernel"?'),
    (HEAD + "[[kernel]]\nnodes = 1", 'key "name" of [[kernel]] 1', "missing"),
    (HEAD + '[[kernel]]\nname = "lamps"', 'key "name"', 'Did you mean "lammps"?'),
    (PROBE + 'period = "1h"', 'key "period" of [[kernel]] 1 (probe)', 'Did you mean "every"?'),
    (PROBE + 'every = "daily"', 'key "every"', '"7d"'),
    (PROBE + 'every = "0h"', 'key "every"', '"6h"'),
    (PROBE + 'time_limit = "30"', 'key "time_limit"', '"30m"'),
    (PROBE + 'max_bytes = "lots"', 'key "max_bytes"', "1MiB"),
    (PROBE + "nodes = [1, 0]", 'key "nodes"', "1 or more"),
    (PROBE + "nodes = []", 'key "nodes"', "empty"),
    (PROBE + "nodes = 2", 'key "nodes"', 'scheduler = "slurm"'),
    (PROBE + 'resources = ["b"]', 'key "resources"', "Choose from: a."),
    (PROBE + "parameters = { round = 5 }", "[[kernel]] 1 (probe)", "rounds"),
    (PROBE + '[[kernel]]\nname = "probe"\nevery = "1h"', "[[kernel]] 2", "scheduled twice"),
    (PROBE.replace('directories = ["/scratch"]', ""), 'key "directories"', '["/scratch/me"]'),
    (HEAD + '[custom.x]\ncomand = "a"', 'key "custom.x.comand"', 'Did you mean "command"?'),
    (HEAD + '[custom.x]\ncommand = "a"\nvalid = "("', 'key "custom.x"', "regular expression"),
    (HEAD + '[custom.x]\ncommand = "a"\nvalid = "\\d"', "line 7", "single quotes"),
    (HEAD + '[[alert]]\ntype = "mail"', 'key "type" of [[alert]] 1', 'Did you mean "email"?'),
    (HEAD + '[[alert]]\ntype = "webhook"\nurl = "x"', "[[alert]] 1", "http://"),
    (HEAD + "partition = batch", "line 5", 'key = "text"'),
    ('version = 1\n[[kernel]]\nname = "hpcc"', 'key "resource"', "[[resource]]"),
    (PROBE.encode("utf-16"), "not in UTF-8", "Save it"),
    ("", 'key "version"', "version = 1"),
    ("version = 2\nnovelty = 1", 'key "version"', "Upgrade longpole."),
]


@pytest.fixture
def read(tmp_path):
    def settings(text):
        path = tmp_path / "longpole.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_settings(path)

    return settings


@pytest.mark.parametrize(("text", "place", "fix"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_names_its_key_and_the_likely_fix(read, text, place, fix):
    with pytest.raises(longpole.InputError) as raised:
        read(text)
    assert all(part in str(raised.value) for part in ("longpole.toml", place, fix))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_from_another_system_means_the_same(read, encoding, newline):
    text = PROBE.replace("scratch", "données")
    assert read(text.replace("\n", newline).encode(encoding)).scheduled_runs == read(text).scheduled_runs


def test_each_resource_directory_and_node_count_is_a_scheduled_run(read, tmp_path):
    scheduled_runs = read("""
        version = 1
        resource = [
          { name = "a", scheduler = "slurm", directories = ["/x", "near", "$TMPDIR"], modules = ["mpi"] },
          { name = "b", scheduler = "slurm", ranks_per_node = 8 },
        ]
        kernel = [
          { name = "ior", nodes = [1, 2], resources = ["a"], every = "6h", modules = ["ior"] },
          { name = "own", nodes = 2 },
        ]
        custom.own = { command = "./solver --fast", mpi = true }
    """).scheduled_runs
    ior = [(path, nodes) for path in ("/x", str(tmp_path / "near"), "$TMPDIR") for nodes in (1, 2)]
    assert [
        (scheduled.subject.file_system, scheduled.subject.nodes) for scheduled in scheduled_runs[:6]
    ] == ior
    assert (scheduled_runs[0].period, scheduled_runs[0].resource.modules) == (6 * 3600, ("mpi", "ior"))
    assert [(scheduled.subject.resource, scheduled.subject.ranks) for scheduled in scheduled_runs[6:]] == [
        ("a", 2),
        ("b", 16),
    ]
    assert scheduled_runs[6].request.custom.command == (str(tmp_path / "solver"), "--fast")


def test_the_manuals_example_is_valid_and_it_names_every_key(read):
    assert read(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]).scheduled_runs
    keys = [field.name for table in (Resource, Kernel) for field in msgspec.structs.fields(table)]
    assert [key for key in keys if f"`{key}`" not in MANUAL] == []


def test_init_writes_a_file_whose_examples_work_too(tmp_path, monkeypatch, read):
    (place := tmp_path / AWKWARD).mkdir()
    monkeypatch.setenv("LOADEDMODULES", "gcc/13:openmpi/5")
    monkeypatch.setenv("SCRATCH", str(place))
    result = longpole.init(scheduler="local")
    settings = read_settings(None)
    assert settings.path == result.config and str(place) in result.directories
    assert settings.config.resource[0].modules == ("gcc/13", "openmpi/5")
    assert {("probe", str(place)), ("metadata", str(place))} <= {
        (scheduled.subject.kernel, scheduled.subject.file_system) for scheduled in settings.scheduled_runs
    }
    assert "namd" in result.missing

    uncommented = read(re.sub(r"(?m)^# (\[|[\w.]+ = )", r"\1", result.config.read_text())).config
    assert len(uncommented.alert) == 3 and "solver" in uncommented.custom and uncommented.resource[0].setup


def test_every_command_finds_the_configurations_store(tmp_path, monkeypatch):
    made = longpole.init(scheduler="local", directories=tmp_path, store=tmp_path / AWKWARD)
    (table := tmp_path / "runs.csv").write_text("date,seconds\n2026-03-01,1.5\n")
    assert longpole.import_runs(table).store == made.store
    assert longpole.watch().sources == (str(made.store),)
    assert longpole.init(scheduler="local", directories=tmp_path, force=True).store == made.store
    (other := tmp_path / "other.toml").write_text("version = 1")
    assert longpole.tick(config=other, dry_run=True).store != made.store
    monkeypatch.setenv("LONGPOLE_STORE", str(tmp_path / "named"))
    assert longpole.import_runs(table).store == tmp_path / "named"


@pytest.mark.parametrize("line", ['store = "$NOT_SET/runs"', "store = 3", 'store = "/x'])
def test_an_unclear_store_is_never_replaced_by_the_default(tmp_path, monkeypatch, line):
    (config := tmp_path / "c.toml").write_text(f"version = 1\n{line}\n")
    monkeypatch.setenv("LONGPOLE_CONFIG", str(config))
    with pytest.raises(longpole.InputError, match=r"c\.toml"):
        longpole.runs()
    assert longpole.init(scheduler="local", directories=tmp_path, force=True).config == config


def test_init_keeps_a_file_that_exists(cli, tmp_path):
    (tmp_path / "mine.toml").write_text("mine")
    assert "--force" in cli("init", "--scheduler", "local", "--config", "mine.toml", code=2).stderr
    assert (tmp_path / "mine.toml").read_text() == "mine"


def test_the_cron_line_works_in_an_empty_environment(tmp_path):
    result = longpole.init(scheduler="local", config=tmp_path / AWKWARD / "c.toml", directories=tmp_path)
    assert not re.search(r"(?<!\\)%", result.cron)  # cron would end the line there
    command = result.cron.split(maxsplit=5)[5].replace(r"\%", "%").replace(">/dev/null", "--dry-run")
    home = {"HOME": str(tmp_path)}
    done = subprocess.run(["/bin/sh", "-c", command], env=home, cwd=tmp_path, capture_output=True, text=True)
    assert "would be submitted" in done.stdout, done.stderr
    assert not result.store.exists() and not (tmp_path / "pwned").exists()
