"""The options of ``trace``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import IO, Any

from longpole._base.arguments import as_list
from longpole._base.files import StrPath
from longpole._base.options import REQUIRED, option, repeatable, switch
from longpole._features.trace.throttle.options import ThrottleOptions


@dataclass(frozen=True)
class TraceOptions(ThrottleOptions):
    command: Sequence[StrPath]
    out: StrPath = option("TRACE", "The folder to save the trace as.", REQUIRED)
    _: KW_ONLY
    only: Sequence[StrPath] = repeatable("DIR", "Keep only the files in this folder.", check=as_list)
    anonymise: bool = switch("Replace the names of files, programs and hosts by numbers.")
    spool: StrPath = option("DIR", "Where each host keeps its raw records.", "/tmp")
    force: bool = switch("Replace an earlier trace.")
    environment: Mapping[str, str] | None = None
    stdout: IO[Any] | None = None
    progress: Callable[[str], None] | None = None
