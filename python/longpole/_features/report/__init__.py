"""Results for people: the words and tables that the terminal and the page share, and the page's figures."""

from pathlib import Path

from longpole._base.files import StrPath
from longpole._features.advise import Advice
from longpole._features.blame import Blame
from longpole._features.compare.result import Comparison
from longpole._features.fit.run import Fit
from longpole._features.forecast.result import Forecast
from longpole._features.predict.run import Prediction
from longpole._features.replay.result import Replay
from longpole._features.score.run import Score
from longpole._features.show.result import TraceSummary
from longpole._features.watch.result import Watch

Analysis = Fit | Prediction | Score | Blame | Advice | Comparison | Watch | TraceSummary | Replay | Forecast


def write_report(result: Analysis, path: StrPath, *, force: bool = False) -> Path:
    """Writes one HTML file that opens offline. ``check`` writes its own.

    It replaces only an earlier report, or with ``force`` any file but the result's inputs.
    """
    from longpole._features.report.pages import page_of

    return page_of(result).write(path, result.sources, force)
