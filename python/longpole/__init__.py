"""Measure a file system's response times, model their tail, and predict the slowest of N."""

# Nothing is imported here, not even typing: the command is not yet ready for Ctrl-C.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from longpole._base.errors import InputError, LongpoleError
    from longpole._base.results import Caveat, Estimate
    from longpole._base.runs import Run
    from longpole._check import Check, check
    from longpole._dashboard.server import Dashboard, serve
    from longpole._dashboard.static import Report, report
    from longpole._forecast.probing import probe_for
    from longpole._forecast.result import Forecast
    from longpole._forecast.run import forecast
    from longpole._history.comparing.result import Comparison
    from longpole._history.comparing.run import compare
    from longpole._history.importing import Import, import_runs
    from longpole._history.listing import Runs, annotate, exclude, runs
    from longpole._history.watching.deciding import accept, retire, set_region
    from longpole._history.watching.result import Watch
    from longpole._history.watching.run import watch
    from longpole._models.advice import Advice, advise
    from longpole._models.blame import Blame, blame
    from longpole._models.distribution import Distribution
    from longpole._models.fitting import Fit, Model, fit
    from longpole._models.predicting import Prediction, predict
    from longpole._models.scoring import Score, score
    from longpole._monitor.initialising import Init, init
    from longpole._monitor.running import KernelRuns, Kernels, list_kernels, run_kernel
    from longpole._monitor.ticking import Tick, tick
    from longpole._probe import Probe, probe
    from longpole._report import write_report
    from longpole._tracing.recording.run import finish_trace, trace
    from longpole._tracing.replaying import Replay, replay
    from longpole._tracing.showing import TraceSummary, show

__all__ = [
    "Advice",
    "Blame",
    "Caveat",
    "Check",
    "Comparison",
    "Dashboard",
    "Distribution",
    "Estimate",
    "Fit",
    "Forecast",
    "Import",
    "Init",
    "InputError",
    "KernelRuns",
    "Kernels",
    "LongpoleError",
    "Model",
    "Prediction",
    "Probe",
    "Replay",
    "Report",
    "Run",
    "Runs",
    "Score",
    "Tick",
    "TraceSummary",
    "Watch",
    "accept",
    "advise",
    "annotate",
    "blame",
    "check",
    "compare",
    "exclude",
    "finish_trace",
    "fit",
    "forecast",
    "import_runs",
    "init",
    "list_kernels",
    "predict",
    "probe",
    "probe_for",
    "replay",
    "report",
    "retire",
    "run_kernel",
    "runs",
    "score",
    "serve",
    "set_region",
    "show",
    "tick",
    "trace",
    "watch",
    "write_report",
]

# A name's module is imported on first use, so that the command starts quickly.
_HOMES = {
    "_base.errors": ("InputError", "LongpoleError"),
    "_base.results": ("Caveat", "Estimate"),
    "_base.runs": ("Run",),
    "_history.importing": ("Import", "import_runs"),
    "_history.listing": ("Runs", "annotate", "exclude", "runs"),
    "_check": ("Check", "check"),
    "_history.comparing.result": ("Comparison",),
    "_history.comparing.run": ("compare",),
    "_history.watching.deciding": ("accept", "retire", "set_region"),
    "_history.watching.result": ("Watch",),
    "_history.watching.run": ("watch",),
    "_dashboard.server": ("Dashboard", "serve"),
    "_dashboard.static": ("Report", "report"),
    "_forecast.probing": ("probe_for",),
    "_forecast.result": ("Forecast",),
    "_forecast.run": ("forecast",),
    "_models.advice": ("Advice", "advise"),
    "_models.blame": ("Blame", "blame"),
    "_models.distribution": ("Distribution",),
    "_models.fitting": ("Fit", "Model", "fit"),
    "_models.predicting": ("Prediction", "predict"),
    "_models.scoring": ("Score", "score"),
    "_monitor.initialising": ("Init", "init"),
    "_monitor.running": ("KernelRuns", "Kernels", "list_kernels", "run_kernel"),
    "_monitor.ticking": ("Tick", "tick"),
    "_probe": ("Probe", "probe"),
    "_tracing.recording.run": ("finish_trace", "trace"),
    "_report": ("write_report",),
    "_tracing.replaying": ("Replay", "replay"),
    "_tracing.showing": ("TraceSummary", "show"),
}


def __getattr__(name: str) -> object:
    import importlib

    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("longpole")
    for module, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(importlib.import_module(f"longpole.{module}"), name)
            return value
    raise AttributeError(f"module 'longpole' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
