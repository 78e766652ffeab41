"""The slowest of N on measured storage, in sentences."""

from collections.abc import Iterator, Mapping

from longpole._base.units import format_metric, format_number, format_size, format_value
from longpole._base.wording import counted
from longpole._features.predict.prediction import GroupPrediction
from longpole._features.probe.existing import describe_reads
from longpole._models.storage.explanation import Saturation, Tail
from longpole._models.storage.slowest import Slowest
from longpole._render import phrases


def _noun(group: GroupPrediction) -> str:
    op = group.key.get("op")
    return str(op) if op in ("write", "read") else "request"


def answer(group: GroupPrediction, unit: str | None) -> str:
    question, size = group.question, group.key.get("bytes")
    requests = counted(question.requests, _noun(group)) + (
        f" of {format_size(size)}" if isinstance(size, int) and size else ""
    )
    first = f"The first {question.requests - question.stragglers:,} of " * bool(question.stragglers)
    take = "at once take" if question.requests > 1 else "takes"
    median, slow = (
        phrases.with_interval(group.quantiles["0.5"], unit),
        format_value(group.quantiles["0.99"].value, unit),
    )
    return f"{first}{requests} {take} {median}; 1 time in 100, over {slow}."


def explanation(group: GroupPrediction, unit: str | None, settings: Mapping[str, str]) -> str:
    sentences = [*_evidence(group), *_limits(group)]
    if group.shares and group.question.requests > 1:
        queueing, stragglers = (f"{share:.0%}" for share in (group.shares.queueing, group.shares.stragglers))
        sentences.append(f"Of the wait, {queueing} is queueing and {stragglers} is stragglers.")
    if group.tail:
        sentences.append(_tail(group.tail, _noun(group), unit, group.levels[0]))
    if group.key.get("op") == "read" and "bypass" in settings and group.key.get("cache") != "keep":
        sentences.append(
            describe_reads({**settings, **{name: str(value) for name, value in group.key.items()}})
        )
    return " ".join(sentences)


def _evidence(group: GroupPrediction) -> Iterator[str]:
    slowest, requests, test = group.predictor, group.question.requests, group.self_test
    assert isinstance(slowest, Slowest)
    hosts = _hosts(group.nodes)
    if requests in slowest.measured and (basis := group.quantiles["0.5"].basis) != "extrapolated":
        rounds = next(len(level.waits()) for level in slowest.model.levels if level.count == requests)
        evidence = f"{counted(rounds, 'round')} from {hosts}"
        if basis == "measured":
            yield f"That is measured, in {evidence}."
        else:
            yield f"That is partly predicted, since {evidence} did not settle it."
        return
    measured = "one at a time" if group.levels[-1] == 1 else f"up to {group.levels[-1]:,} at once"
    measuring = slowest.model.top.hosts
    elsewhere = f" on {_hosts(measuring)}" * (group.nodes != min(measuring, requests))
    yield f"That is predicted for {hosts}, from {measured}{elsewhere}."
    if len(group.levels) == 1 and requests > group.levels[0]:
        yield (
            "It holds only if more requests do not slow each other. If they queue, "
            "the wait is nearer to the interval's upper end."
        )
    if test and requests > test.concurrency:
        (trial,) = test.trials
        yield (
            f"As a test, the model predicted {test.concurrency:,} from {trial.concurrency:,}, "
            f"and was off by {round(trial.error_percent):+}%."
        )


def _hosts(count: int | None) -> str:
    return "one host" if count == 1 else f"{count:,} hosts"


def _limits(group: GroupPrediction) -> Iterator[str]:
    is_processors = group.self_test is not None and not group.self_test.overlapped
    subjects = {
        "client": "Each host saturates",
        "shared": "All hosts together saturate the storage",
        "unknown": "The host's processors saturate"
        if is_processors
        else "The storage, or the way to it, saturates",
    }
    for limit in group.saturation:
        count = phrases.rough_count(limit.concurrency)
        when = "with one request at a time" if count == "1" else f"with about {count} at once"
        yield f"{subjects[limit.whose]} {when}{_rate(limit)}."
    if not group.saturation and len(group.levels) > 1:
        queues = isinstance(group.predictor, Slowest) and group.predictor.model.limits
        found = (
            "requests begin to queue, but throughput has not clearly stopped growing"
            if queues
            else "the storage does not saturate"
        )
        yield f"Up to {group.levels[-1]:,} at once, {found}."


def _rate(limit: Saturation) -> str:
    if limit.bytes_per_second:
        return f", at {format_metric(limit.bytes_per_second, 'B/s')}"
    rate = limit.requests_per_second
    return f", at {format_number(rate)} requests a second" if rate else ""


def _tail(tail: Tail, noun: str, unit: str | None, lowest: int) -> str:
    times = tail.times_the_median
    weight = phrases.tail_weight(tail.one_in, times)
    verdict = f": a {weight} tail" if tail.one_in > 10 or weight == "heavy" else ""
    if tail.may_be_rate_limit and weight != "light":
        verdict = ", as under a limit on the rate that lets short bursts pass"
    company = "Alone" if lowest == 1 else f"Among {lowest:,}"
    return (
        f"{company}, a {noun} takes {format_value(tail.median, unit)}, and 1 in {tail.one_in:,} takes "
        f"{times:,.{1 if times < 10 else 0}f} times as long{verdict}."
    )
