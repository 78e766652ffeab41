"""``write_report``, which imports only the feature that it draws."""

from importlib import import_module
from pathlib import Path

from longpole._base.files import StrPath
from longpole._base.results import Reportable
from longpole._render.page import Page


def write_report(result: Reportable, path: StrPath, *, force: bool = False) -> Path:
    """Writes the page of a result, as one HTML file that opens offline.

    It replaces only an earlier report, or with ``force`` any file but the result's inputs.
    """
    if not isinstance(result, Reportable):
        raise TypeError(f"there is no report of a {type(result).__name__}")
    feature = type(result).__module__.rpartition(".")[0]
    page: Page = import_module(f"{feature}.page").page(result)
    return page.write(result, path, force)
