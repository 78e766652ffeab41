"""IO500's summary and its result.txt, and the log of the scripts that came before 2020."""

import math
from collections.abc import Iterator

from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import NUMBER, Printout, clock, quote, slug

_PHASE = (
    rf"\[(?:RESULT[^\]\n]*| )\] (?:(?:BW|IOPS) phase \d+ )?(\S+) ({NUMBER}) \S+ : time ({NUMBER}) seconds"
)
_SCORE = rf"\[SCORE(X)?[^\]\n]*\] Bandwidth ({NUMBER}) \S+ : IOPS ({NUMBER}) \S+ : TOTAL ({NUMBER})"
_SCORES = {"bandwidth_score": "GiB/s", "metadata_score": "kIOPS", "score": None}
_LAYOUT = "%Y-%m-%d %H:%M:%S"


def _read(printout: Printout) -> Iterator[Draft]:
    draft = Draft(
        version=printout.first(r"(?:IO500 version|version =) (\S+)"),
        began=clock(printout.first(r"(?:; START|t_start =) (.*)"), _LAYOUT)
        or clock(
            printout.first(r"(?:date=|\[Results\] in .*?/)(\d{4}[.\d]{6}-[.\d]{8})"), "%Y.%m.%d-%H.%M.%S"
        ),
        nodes=printout.count(r"io500_info_num_client_nodes=(\d+)"),
        ranks=printout.count(r"(?:procs = |io500_mpiargs=.*-np? )(\d+)"),
    )
    draft.note(configuration=printout.first(r"config-hash = (\S+)"))
    for line in printout.matches(_SCORE):
        _add_scores(draft, bool(line[1]), *line.groups()[1:])
    for line in printout.matches(_PHASE):
        _add_phase(draft, *line.groups())
    for section in printout.sections(r"\[[\w-]+\]$"):
        title = section.text[1 : section.text.index("]")]
        if title in ("SCORE", "SCOREX"):
            scores = (section.first(rf"{key} = ({NUMBER})") for key in ("BW", "MD", "SCORE"))
            _add_scores(draft, title == "SCOREX", *scores)
        elif score := section.first(rf"score = ({NUMBER})"):
            _add_phase(draft, title, score, section.first(r"t_delta = (\S+)"))
    draft.add_wall_time(clock(printout.first("; END (.*)"), _LAYOUT))
    if "score" not in draft.metrics:
        draft.failure = printout.why_unfinished(r"(?:; )?(?:ERROR|FATAL).*")
    elif flagged := printout.match(r"(?:\[(?:RESULT|SCORE)|score =|SCORE =).*(?i:invalid).*"):
        draft.doubt = quote(flagged[0])
    else:
        draft.doubt = _contradiction(draft)
    if not draft.failure:
        # Job scripts often print result.txt after the summary.
        draft.fingerprint = str([draft.metrics.get(name) for name in _SCORES])
    yield draft


def _contradiction(draft: Draft) -> str | None:
    if not _SCORES.keys() <= draft.metrics.keys():
        return None
    bandwidth, metadata, score = (draft.metrics[name].value for name in _SCORES)
    agree = math.isclose(bandwidth / 2**30 * metadata / 1000, score**2, rel_tol=0.05, abs_tol=1e-4)
    return None if agree else f"its score of {score:g} is not the geometric mean of its two parts"


def _add_scores(draft: Draft, is_extended: bool, *scores: str | None) -> None:
    for (name, unit), score in zip(_SCORES.items(), scores, strict=True):
        draft.add("extended_" * is_extended + name, score, unit, "larger")


def _add_phase(draft: Draft, phase: str, score: str, seconds: str | None) -> None:
    """Old versions print GB/s, but all divide MiB/s by 1,024."""
    if phase != "timestamp":
        draft.add(slug(phase), score, "GiB/s" if phase.startswith("ior") else "kIOPS")
        draft.add(f"{slug(phase)}_time", seconds, "s")


READER = Reader(
    "io500",
    _read,
    begin=r"IO500 version |\[run\]\n(?:procs|version) =",
    end=r"\[SCORE.*TOTAL|SCORE =",
    sign=rf"{_PHASE}|\[ior-easy-write\]\n(?:t_start|exe|score) =",
)
