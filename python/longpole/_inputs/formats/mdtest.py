"""mdtest's report, from version 1.8 on."""

from collections.abc import Iterator
from datetime import datetime

from longpole._inputs.runs.command_line import one_spelling, options_in
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.printout import Printout, clock, number, quote, slug

_TAKE_A_VALUE = "abdefGiIlnNpsVwWxz"
_VERBOSE = r"(?:V-\d: Rank \d+ Line \d+ )?"
_TASKS = _VERBOSE + r"(\d+) tasks, \d+ (?:file|director)"
_ROW = (
    _VERBOSE + r"((?:Directory|File|Tree) [a-z]+(?: \(stonewall\))?) ?:?((?: (?:[-\d.]+|NA|-?nan|inf)){4,})$"
)
_ERROR = r".*FAILED in .*|ERROR: .*|Error: .*"
_DOUBT = r"ERROR: verifying the data.*|WARNING: [Uu]nable to (?:stat|open|read|write|verify|create file).*"
_PHASES = {"C": "create", "T": "stat", "E": "read", "r": "remove"}


def _read(printout: Printout) -> Iterator[Draft]:
    """With -f, -l and -s, one invocation runs on several numbers of ranks."""
    options = options_in(printout.first(_VERBOSE + r"Command line used ?: (.*)"), _TAKE_A_VALUE)
    sections = printout.sections(_TASKS) or [printout]
    ended = _time(printout, "finished")
    for section in sections:
        draft = _describe(printout, options)
        draft.ranks = section.count(_TASKS) or draft.ranks
        for table in section.sections(_VERBOSE + "SUMMARY"):
            kind = table.first(r".*SUMMARY (rate|time)") or ("time" if "Z" in options else "rate")
            _add_table(draft, table, is_time=kind == "time")
        if not (ended or section is not sections[-1]) or not draft.metrics:
            draft.failure = printout.why_unfinished(_ERROR)
        elif doubt := section.match(_DOUBT):
            draft.doubt = quote(doubt[0])
        elif odd := next((row for row in section.matches(_ROW) if _cannot_be(row[2].split())), None):
            draft.doubt = f"its figures cannot be: {quote(odd[0])}"
        if len(sections) == 1:
            draft.add_wall_time(ended)
        yield draft


def _add_table(draft: Draft, table: Printout, is_time: bool) -> None:
    """A table of times is in seconds for the whole phase, even where it is headed ops/sec or ms/op."""
    for row in table.matches(_ROW):
        name = slug(row[1]).replace("create_stonewall", "creation_stonewall")
        # The mean over iterations stands before the deviation. A phase that was not run has zeros.
        if mean := number(row[2].split()[-2]):
            draft.add(f"{name}_time" if is_time else name, mean, "s" if is_time else "op/s")


def _cannot_be(cells: list[str]) -> bool:
    """The last four are the maximum, minimum, mean and deviation over the iterations."""
    if "NA" in cells:
        return False
    most, least, mean = map(number, cells[-4:-1])
    return most is None or least is None or mean is None or not least - 0.002 <= mean <= most + 0.002


def _time(printout: Printout, event: str) -> datetime | None:
    return clock(printout.first(rf"{_VERBOSE}-- {event} at (\S+ \S+) --"), "%m/%d/%Y %H:%M:%S")


def _describe(printout: Printout, options: dict[str, str]) -> Draft:
    draft = Draft(
        version=printout.first(_VERBOSE + r"mdtest-(\S+) was launched"),
        began=_time(printout, "started"),
        nodes=printout.count(r".* was launched with .* on (\d+) node"),
        ranks=printout.count(r".* was launched with (\d+) total"),
    )
    draft.note(repetitions=options.get("i", "1"))
    draft.note_directory(options.get("d"), printout.first(r"Path ?: (.*)"))
    phases = [name for letter, name in _PHASES.items() if letter in options]
    draft.describe(
        api=options.get("a", "").upper().replace("POSIX", ""),
        items=options.get("n"),
        items_per_directory=options.get("I"),
        depth=options.get("z"),
        branching="z" in options and options.get("b"),
        kind=("F" in options) != ("D" in options) and ("files" if "F" in options else "directories"),
        only=len(phases) < len(_PHASES) and "+".join(phases),
        unique_directories="u" in options,
        leaves_only="L" in options,
        shared_file="S" in options,
        collective="c" in options,
        random="R" in options,
        shift=options.get("N"),
        write_size=one_spelling(options.get("w")),
        read_size=one_spelling(options.get("e")),
        sync="each_file" if "y" in options else "Y" in options,
        stonewall=options.get("W"),
    )
    return draft


READER = Reader(
    "mdtest",
    _read,
    begin=_VERBOSE + r"-- started at \d\d/\d\d/\d{4} ",
    end=_VERBOSE + "-- finished at",
    sign=r"mdtest-\S+ was launched",
)
