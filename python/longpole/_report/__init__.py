"""Results for people: the words and tables that the terminal and the page share, and the page's figures."""

from pathlib import Path

from longpole._base.files import StrPath
from longpole._forecast.result import Forecast
from longpole._history.comparing.result import Comparison
from longpole._history.watching.result import Watch
from longpole._models.advice import Advice
from longpole._models.blame import Blame
from longpole._models.fitting import Fit
from longpole._models.predicting import Prediction
from longpole._models.scoring import Score
from longpole._tracing.replaying.result import Replay
from longpole._tracing.showing.result import TraceSummary

Analysis = Fit | Prediction | Score | Blame | Advice | Comparison | Watch | TraceSummary | Replay | Forecast


def write_report(result: Analysis, path: StrPath, *, force: bool = False) -> Path:
    """Writes one HTML file that opens offline. ``check`` writes its own.

    It replaces only an earlier report, or with ``force`` any file but the result's inputs.
    """
    from longpole._report.pages import page_of

    return page_of(result).write(path, result.sources, force)
