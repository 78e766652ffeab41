"""From an open file to its log. The site's own parsers read versions that are newer than longpole."""

import tempfile

from longpole._base.errors import InputError
from longpole._inputs.darshan import binary, text
from longpole._inputs.darshan.log import Log
from longpole._inputs.source import Source
from longpole._process.child import run

USE_PARSERS = "Put the site's darshan-parser and darshan-dxt-parser on the PATH, or upgrade longpole."

_TIME_LIMIT = 600


def load(source: Source, traced: bool) -> Log:
    """``traced`` says whether the requests are wanted rather than the counters. A parser prints only one."""
    if not binary.recognises(source.start):
        return text.read(source)
    try:
        log = binary.read(source.name, source.as_file().read_bytes())
    except binary.UnknownVersionError as error:
        for parser in ("darshan-dxt-parser", "darshan-parser")[:: 1 if traced else -1]:
            if parsed := _parsed(source, parser):
                return parsed
        raise InputError(f"{error} {USE_PARSERS}") from None
    if traced and "DXT_POSIX" in log.unreadable:
        return _parsed(source, "darshan-dxt-parser") or log
    return log


def _parsed(source: Source, parser: str) -> Log | None:
    """None if it is not there, fails or finds nothing. Old ones do not know the option."""
    for options in (["--show-incomplete"], []):
        with tempfile.TemporaryFile(prefix="longpole-") as output:
            try:
                done = run([parser, *options, source.as_file()], _TIME_LIMIT, stdout=output)
            except OSError:
                return None
            if not done.process.returncode and b"error" not in done.stderr.lower():
                output.seek(0)
                log = text.read(Source(source.name, output))
                return log if log.modules else None
    return None
