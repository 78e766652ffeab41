"""The options of ``show``."""

from dataclasses import KW_ONLY, dataclass
from typing import BinaryIO

from longpole._base.files import StrPath
from longpole._base.options import Options, option, switch


@dataclass(frozen=True)
class ShowOptions(Options):
    trace: StrPath
    _: KW_ONLY
    text: StrPath | BinaryIO | None = None
    timeline: StrPath | None = option("FILE.json", "Also write a timeline that Perfetto opens.")
    samples: StrPath | None = option("FILE.csv", "Also write the response times, for fit and blame.")
    force: bool = switch("Let an output replace a file of another kind.")
