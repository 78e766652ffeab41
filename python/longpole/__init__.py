"""Measure a file system's response times, model their tail, and predict the slowest of N."""

# Nothing is imported here, not even typing: the command is not yet ready for Ctrl-C.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from longpole._base.errors import InputError, LongpoleError
    from longpole._base.results import Caveat, Estimate
    from longpole._base.runs import Run
    from longpole._dashboard.server import Dashboard, serve
    from longpole._dashboard.static import Report, report
    from longpole._features.advise.result import Advice
    from longpole._features.advise.run import advise
    from longpole._features.blame.result import Blame
    from longpole._features.blame.run import blame
    from longpole._features.check.result import Check
    from longpole._features.check.run import check
    from longpole._features.compare.result import Comparison
    from longpole._features.compare.run import compare
    from longpole._features.fit.run import Fit, Model, fit
    from longpole._features.forecast.probing import probe_for
    from longpole._features.forecast.result import Forecast
    from longpole._features.forecast.run import forecast
    from longpole._features.import_runs.run import Import, import_runs
    from longpole._features.monitor.initialising import Init, init
    from longpole._features.monitor.running import KernelRuns, Kernels, list_kernels, run_kernel
    from longpole._features.monitor.ticking import Tick, tick
    from longpole._features.predict.run import Prediction, predict
    from longpole._features.probe import Probe, probe
    from longpole._features.replay.result import Replay
    from longpole._features.replay.run import replay
    from longpole._features.report import write_report
    from longpole._features.runs.listing import Runs, annotate, exclude, runs
    from longpole._features.score.run import Score, score
    from longpole._features.show.result import TraceSummary
    from longpole._features.show.run import show
    from longpole._features.trace.run import finish_trace, trace
    from longpole._features.watch.deciding import accept, retire, set_region
    from longpole._features.watch.result import Watch
    from longpole._features.watch.run import watch
    from longpole._models.distribution import Distribution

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
    "_features.import_runs.run": ("Import", "import_runs"),
    "_features.runs.listing": ("Runs", "annotate", "exclude", "runs"),
    "_features.check.result": ("Check",),
    "_features.check.run": ("check",),
    "_features.compare.result": ("Comparison",),
    "_features.compare.run": ("compare",),
    "_features.watch.deciding": ("accept", "retire", "set_region"),
    "_features.watch.result": ("Watch",),
    "_features.watch.run": ("watch",),
    "_dashboard.server": ("Dashboard", "serve"),
    "_dashboard.static": ("Report", "report"),
    "_features.forecast.probing": ("probe_for",),
    "_features.forecast.result": ("Forecast",),
    "_features.forecast.run": ("forecast",),
    "_features.advise.result": ("Advice",),
    "_features.advise.run": ("advise",),
    "_features.blame.result": ("Blame",),
    "_features.blame.run": ("blame",),
    "_models.distribution": ("Distribution",),
    "_features.fit.run": ("Fit", "Model", "fit"),
    "_features.predict.run": ("Prediction", "predict"),
    "_features.score.run": ("Score", "score"),
    "_features.monitor.initialising": ("Init", "init"),
    "_features.monitor.running": ("KernelRuns", "Kernels", "list_kernels", "run_kernel"),
    "_features.monitor.ticking": ("Tick", "tick"),
    "_features.probe": ("Probe", "probe"),
    "_features.trace.run": ("finish_trace", "trace"),
    "_features.report": ("write_report",),
    "_features.replay.result": ("Replay",),
    "_features.replay.run": ("replay",),
    "_features.show.result": ("TraceSummary",),
    "_features.show.run": ("show",),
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
