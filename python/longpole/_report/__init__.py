"""Results for people: the words and tables that the terminal and the page share, and the page's figures."""

from pathlib import Path

from longpole._base.files import StrPath
from longpole._models.fitting import Fit
from longpole._models.predicting import Prediction
from longpole._models.scoring import Score


def write_report(result: Fit | Prediction | Score, path: StrPath) -> Path:
    """Writes one HTML file that opens offline. ``check`` writes its own."""
    from longpole._report import pages

    match result:
        case Fit():
            return pages.of_fit(result).write(path, result.sources)
        case Prediction():
            return pages.of_prediction(result).write(path, result.sources)
        case Score():
            return pages.of_score(result).write(path, result.sources)
    raise TypeError(f"a report needs a Fit, a Prediction or a Score, not a {type(result).__name__}")
