"""The public names. Each is imported when it is first used."""

from ._base.errors import InputError as InputError, LongpoleError as LongpoleError
from ._base.results import Caveat as Caveat, Estimate as Estimate
from ._base.runs import Run as Run
from ._dashboard.server import Dashboard as Dashboard, serve as serve
from ._dashboard.static import Report as Report, report as report
from ._features.advise.result import Advice as Advice
from ._features.advise.run import advise as advise
from ._features.blame.result import Blame as Blame
from ._features.blame.run import blame as blame
from ._features.check.result import Check as Check
from ._features.check.run import check as check
from ._features.compare.result import Comparison as Comparison
from ._features.compare.run import compare as compare
from ._features.diagnose.result import Diagnosis as Diagnosis
from ._features.diagnose.run import diagnose as diagnose
from ._features.fit.run import Fit as Fit, Model as Model, fit as fit
from ._features.forecast.probe_for import probe_for as probe_for
from ._features.forecast.result import Forecast as Forecast
from ._features.forecast.run import forecast as forecast
from ._features.import_runs.run import Import as Import, import_runs as import_runs
from ._features.monitor.init import Init as Init, init as init
from ._features.monitor.run_kernel import (
    KernelRuns as KernelRuns,
    Kernels as Kernels,
    list_kernels as list_kernels,
    run_kernel as run_kernel,
)
from ._features.monitor.tick import Tick as Tick, tick as tick
from ._features.predict.run import Prediction as Prediction, predict as predict
from ._features.probe.arguments import probe as probe
from ._features.probe.result import (
    Probe as Probe,
    ProbeError as ProbeError,
    ProbeInterrupted as ProbeInterrupted,
)
from ._features.replay.result import Replay as Replay
from ._features.replay.run import replay as replay
from ._features.report import write_report as write_report
from ._features.runs.run import Runs as Runs, annotate as annotate, exclude as exclude, runs as runs
from ._features.score.run import Score as Score, score as score
from ._features.show.result import TraceSummary as TraceSummary
from ._features.show.run import show as show
from ._features.trace.run import finish_trace as finish_trace, trace as trace
from ._features.watch.actions import accept as accept, retire as retire, set_region as set_region
from ._features.watch.result import Watch as Watch
from ._features.watch.run import watch as watch
from ._models.distribution import Distribution as Distribution

__version__: str
