"""A traced application, replayed in the directory. It runs as a command, so that it can be stopped."""

import json
import sys
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.runs import Metric, Run
from longpole._features.kernels.benchmark import Benchmark, Recipe
from longpole._features.kernels.kernel import Case
from longpole._features.kernels.launchers import launcher_for
from longpole._features.kernels.parameters import Parameter, choice, takes
from longpole._worker.choice import LOCAL


class Replay(Benchmark):
    name = "replay"
    summary = "The I/O of your own application, from a trace"
    storage = True
    has_quick_size = False
    single_threaded = False
    variants = ()
    parameters = takes(trace=Parameter("", str), mode=choice("causal", "think-limited", "afap", "timed"))

    def check_request(self, case: Case) -> None:
        if not case.settings["trace"]:
            raise InputError("the kernel replay needs a trace. Name one with --parameter trace=PATH.")

    def is_launched(self, case: Case) -> bool:
        """It starts its own ranks."""
        return False

    def recipe(self, case: Case) -> Recipe:
        launcher = launcher_for(case) if case.nodes > 1 else LOCAL
        trace = Path(case.settings["trace"]).expanduser().absolute()
        options = ["--dir", ".", "--mode", case.settings["mode"], "--launcher", str(launcher), "--json"]
        return Recipe([sys.executable, "-m", "longpole", "replay", trace, *options], disk_bytes=None)

    def parse(self, case: Case, output: str) -> Run | None:
        try:
            result = json.JSONDecoder().raw_decode(output)[0]
        except ValueError:
            return None
        metrics = (
            Metric("replay_time", result["seconds"], "s", "smaller"),
            *(Metric(name, result[name], "B") for name in ("bytes_read", "bytes_written")),
        )
        return Run(self.name, "ok", metrics, case.subject)

    def flaw(self, case: Case, output: str) -> str | None:
        """A replay checks its own calls, and fails if one goes wrong."""
        return None
