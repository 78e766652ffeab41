"""What scripts may depend on. A name here is never removed or changed, only added."""

import inspect
import subprocess
import sys

import longpole
import pytest
from longpole._cli.main import COMMANDS

READING = "column unit decimal"
MODELLING = f"{READING} group_by pool per_round block_size pivot replicates seed"
SELECTION = "kernel resource file_system nodes ranks parameters environment status since until"
ARGUMENTS = {
    "check": "directory duration slowest_of size concurrency targets launcher max_bytes timeout out report "
    "record store resource force dry_run seed progress nodes read_from data_set",
    "fit": f"data model baseline return_periods {MODELLING}",
    "predict": "data slowest_of nodes independent kth across overhead deadline risk quantiles model "
    + MODELLING,
    "score": f"model data level {READING}",
    "blame": f"data by slowest_of alpha min_slowdown pool seed {READING}",
    "advise": "data bytes ranks nodes shared_file op rank_by layouts targets client_bandwidth overhead seed "
    + READING,
    "compare": "before after store split_at before_runs after_runs metrics changed_targets alpha min_change "
    f"percent_of tool time_zone date_order columns time_column unit better decimal {SELECTION}",
    "import_runs": "paths store dry_run force kernel resource file_system nodes ranks parameters environment "
    "time peak_gflops tool time_zone date_order columns time_column unit better decimal",
    "runs": "ids store last selection",
    "annotate": "ids note store",
    "exclude": "ids reason undo store",
    "watch": "files store metrics better rule min_change region tool time_zone date_order columns "
    f"time_column unit decimal max_age {SELECTION}",
    "accept": "event store note undo better",
    "retire": "store selection",
    "set_region": "since until store selection metrics",
    "init": "config store directories scheduler partition account quick force",
    "tick": "config store kernels resources burst note wait dry_run test_alerts progress",
    "list_kernels": "config",
    "run_kernel": "name directories targets osts nodes ranks quick parameters program launcher time_limit "
    "max_bytes scheduler resource partition account repeat note wait config store progress",
    "serve": "store port token",
    "report": "out store split_at max_runs",
    "show": "trace text timeline samples force",
    "replay": "trace directory mode compute compute_scale repeat launcher timeout dry_run progress "
    "stripe_count stripe_size only",
    "trace": "command out only anonymise spool force environment stdout throttle throttle_every "
    "throttle_nodes compute_from blocked_after prepare validate_on budget progress",
    "finish_trace": "spool out anonymise force",
    "forecast": "trace storage deadline no_tail mend compute_scale congestion ranks runs seed "
    f"only {READING}",
    "probe_for": "trace directory out concurrency cache bypass launcher targets rounds duration max_bytes "
    "timeout force dry_run progress "
    "stripe_count stripe_size only",
    "diagnose": f"trace storage directory launcher seed only {READING}",
    "write_report": "result path force",
}
CLASSES = "Advice Blame Check Fit Prediction Probe Run Runs Score Caveat Distribution Estimate Model"
CLASSES += " Comparison Import"
CLASSES += " Watch"
CLASSES += " Init KernelRuns Kernels Tick"
CLASSES += " Dashboard Report"
CLASSES += " Replay TraceSummary Forecast Diagnosis"
ERRORS = "InputError LongpoleError ProbeError ProbeInterrupted"


def test_the_public_names_are_these():
    assert sorted(longpole.__all__) == sorted([*ARGUMENTS, "probe", *CLASSES.split(), *ERRORS.split()])
    assert all(getattr(longpole, name).__name__ == name for name in longpole.__all__)


@pytest.mark.parametrize("function", ARGUMENTS)
def test_the_public_functions_take_these_arguments(function):
    assert set(inspect.signature(getattr(longpole, function)).parameters) == set(ARGUMENTS[function].split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_json(cli, command):
    text = cli(command, "--help").stdout
    assert f"longpole {command} " in text.partition("Example")[2]
    assert "--json" in text


def test_help_imports_nothing_heavy():
    argv = [sys.executable, "-X", "importtime", "-m", "longpole", "--help"]
    imported = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not [name for name in ("numpy", "rich", "msgspec", "jinja2", "_native") if name in imported]
