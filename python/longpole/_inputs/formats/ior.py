"""What IOR's three formats have in common. Names are those of its JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from longpole._inputs.runs.command_line import one_spelling, options_in
from longpole._inputs.runs.draft import Draft
from longpole._inputs.runs.printout import Printout, clock, number, quote, whole

Row = Mapping[str, str]

_TAKE_A_VALUE = "aAbdDfGijJlMNoOQstTUX"
_DEADLINE = "deadlineForStonewall"
_ERROR = r"(?:ior )?ERROR\b.*|\*\* error \*\*\n.*"
# With these, a phase moves more or less than its blocks hold.
_ENDS_BY_TIME = r"(?i)stonewall|minTimeDuration|randomPrefill|random-prefill"
_WRONG_DATA = r".*(?:[Ii]ncorrect data on|FAILED comparison of buffer).*"
# The summary has more digits than the rows, and so comes first.
_FROM_SUMMARY = (
    ("bandwidth", "bwMeanMIB", "MiB/s"),
    ("time", "MeanTime", "s"),
    ("overall_iops", "OPsMean", "op/s"),
    ("stonewall_bandwidth", "StoneWallbwMeanMIB", "MiB/s"),
)
_FROM_ROWS = (
    ("bandwidth", "bwMiB", "MiB/s"),
    ("time", "totalTime", "s"),
    ("iops", "iops", "op/s"),
    ("latency", "latency", "s"),
    ("open_time", "openTime", "s"),
    ("transfer_time", "wrRdTime", "s"),
    ("close_time", "closeTime", "s"),
)


@dataclass
class Test:
    """One of the tests of an invocation. There are several only if IOR ran a script."""

    settings: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    """One for each phase of each repetition."""
    summary: list[Row] = field(default_factory=list)


def drafts(printout: Printout, header: Row, tests: Sequence[Test]) -> Iterator[Draft]:
    command = header.get("Command line", "")
    options = options_in(command, _TAKE_A_VALUE)
    # IO500 calls IOR as a library, which prints neither a summary nor an end.
    is_embedded = bool(re.search(r"ior[-_](?:easy|hard|rnd)", command))
    wrong_data = printout.match(_WRONG_DATA)
    for position, test in enumerate(tests or [Test()]):
        draft = _describe(test.settings, header, options)
        draft.hosts = printout.all(r"task \d+ on (\S+)$") or draft.hosts
        draft.describe(test=position)
        add_results(draft, test)
        if len(tests) == 1:
            draft.add_wall_time(clock(header.get("Finished")))
        phases = draft.parameters.get("only", "write read").split()
        done = [row["access"] for row in test.rows]
        has_all_rows = all(
            done.count(name) >= (whole(test.settings.get("repetitions")) or 1) for name in phases
        )
        has_summary = {row["operation"] for row in test.summary} >= (set(done) - {"remove"} or set(phases))
        is_followed = position + 1 < len(tests)
        if not (has_summary or "Finished" in header or is_followed or (is_embedded and has_all_rows)):
            draft.failure = printout.why_unfinished(_ERROR)
        elif wrong_data:
            draft.doubt = quote(wrong_data[0])
        elif whole(test.settings.get("dryRun")):
            draft.doubt = "a dry run, which does no I/O"
        elif has_summary and not has_all_rows and test.rows and "T" in options:
            draft.doubt = "-T ended the run before its last repetition"
        else:
            is_timed = bool(draft.parameters.get("stonewall") or re.search(_ENDS_BY_TIME, command))
            draft.doubt = contradiction(test, None if is_timed else _bytes_planned(test.settings))
        yield draft


def add_results(draft: Draft, test: Test) -> None:
    """Each metric is the mean over the repetitions."""
    for access in ("write", "read", "remove"):
        rows = [row for row in test.rows if row["access"] == access]
        for summary in (row for row in test.summary if row["operation"] == access):
            for name, key, unit in _FROM_SUMMARY:
                draft.add(f"{access}_{name}", summary.get(key), unit)
        draft.iterations += [Draft() for _ in rows[len(draft.iterations) :]]
        for name, key, unit in _FROM_ROWS:
            values = [value for row in rows if (value := number(row.get(key))) is not None]
            draft.add(f"{access}_{name}", fmean(values) if values else None, unit)
            for iteration, row in zip(draft.iterations, rows, strict=False):
                iteration.add(f"{access}_{name}", row.get(key), unit)


def contradiction(test: Test, planned: float | None = None) -> str | None:
    """The margins allow for the few digits of short times."""
    for access in ("write", "read"):
        rows = [row for row in test.rows if row["access"] == access]
        rates = [rate for row in rows if (rate := number(row.get("bwMiB"))) is not None]
        if len(rates) < len(rows):
            return f"a {access} has no bandwidth"
        for row, rate in zip(rows, rates, strict=True):
            total, transfer = (number(row.get(key)) or 0 for key in ("totalTime", "wrRdTime"))
            if transfer > 1.05 * total + 0.001:
                return f"a {access}'s transfers took {transfer:g} s of a total of {total:g} s"
            if planned and total > 0.01 and rate > 0.1 and not 0.9 < rate * total * 2**20 / planned < 1.1:
                return f"a {access} moved {rate * total:,.5g} MiB, and not its {planned / 2**20:,.5g} MiB"
        for summary in (row for row in test.summary if row["operation"] == access and rates):
            mean = number(summary.get("bwMeanMIB"))
            if mean is not None and not 0.98 * min(rates) - 0.01 < mean < 1.02 * max(rates) + 0.01:
                return (
                    f"the mean {access} bandwidth of {mean:g} MiB/s is outside the range of the repetitions"
                )
    return None


def _bytes_planned(settings: Row) -> float | None:
    size, _, unit = settings.get("aggregate filesize", "").partition(" ")
    return (number(size) or 0) * 1024 ** "BKMGTP".find(unit[:1].upper()) if unit else None


def _describe(settings: Row, header: Row, options: Row) -> Draft:
    """From the settings alone, so that a run that fails has the subject of one that does not."""
    ranks, per_node = whole(settings.get("tasks")), whole(settings.get("clients per node"))
    draft = Draft(
        version=header.get("Version") or None,
        began=clock(settings.get("StartTime") or header.get("Began")),
        nodes=whole(settings.get("nodes")) or (-(-ranks // per_node) if ranks and per_node else None),
        ranks=ranks,
    )
    _, host, release, *_ = [*header.get("Machine", "").split(), "", "", ""]
    draft.hosts = [host] if host and draft.nodes == 1 else []
    draft.note(linux=release, repetitions=settings.get("repetitions"))
    draft.note_directory(settings.get("test filename"), settings.get("Path"))
    segments = whole(settings.get("segments") or options.get("s"))
    draft.describe(
        api=re.split(r" |-\d", settings.get("api", ""))[0].upper(),
        access=settings.get("access", "").partition(",")[0],
        collective="collective" in settings.get("type", "") + settings.get("access", "") or "c" in options,
        transfer_size=one_spelling(settings.get("xfersize")),
        block_size=one_spelling(settings.get("blocksize")),
        segments=segments != 1 and segments,
        random="random" in settings.get("ordering in a file", ""),
        reorder=next(iter(re.findall("constant|random", settings.get("ordering inter file", ""))), None),
        fsync="each_write" if "Y" in options else "e" in options or "fsync" in options,
        direct=bool(options.keys() & {"B", "posix.odirect", "useO_DIRECT"}),
        stonewall=options.get("D") or whole(settings.get("stonewallingTime") or settings.get(_DEADLINE)),
        only=("w" in options) != ("r" in options) and ("write" if "w" in options else "read"),
    )
    return draft
