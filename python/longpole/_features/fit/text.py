"""A fit in words and tables."""

from collections.abc import Iterator, Sequence

from longpole._base.units import format_number, format_value
from longpole._base.wording import quantile_name
from longpole._features.fit.congestion import Congestion
from longpole._features.fit.phrases import misfit, model_name, tail_ratio, tail_share, verdict
from longpole._features.fit.run import Fit, GroupFit, Model
from longpole._models.distribution import Distribution
from longpole._models.families import NAMES
from longpole._models.groups import describe
from longpole._render import phrases
from longpole._render.blocks import Block, Section, Table, Text

MAX_DETAILED_GROUPS = 2
_TIMES = ("loc", "scale", "pivot", "floor", "xmin", "mean", "sd", "location", "min", "max")
"""The parameters that are in the samples' unit."""
_MEANINGS = {
    "fits": "It is as close as chance allows",
    "close": "It is close",
    "undecided": "It cannot be tested on such correlated data",
    "rejected": "Even so it fits poorly",
    "untested": "It was not tested",
}


def summary(fit: Fit) -> list[Block]:
    """Every model of a group or two, and otherwise a row for each group."""
    if len(fit.groups) <= MAX_DETAILED_GROUPS:
        return [Section(title(group), details(group, fit.unit)) for group in fit.groups]
    hint = Text("--report and --json have every model of every group.")
    return [
        Section(
            f"{fit.n:,} samples in {len(fit.groups):,} groups",
            [*heaviest(fit.groups, fit.unit), overview(fit.groups, fit.unit), hint],
        )
    ]


def heaviest(groups: Sequence[GroupFit], unit: str | None) -> Iterator[Text]:
    def spread(group: GroupFit) -> float:
        return group.summary.quantiles["0.99"].value / group.summary.quantiles["0.5"].value

    if group := max(filter(tail_ratio, groups), key=spread, default=None):
        name = describe(group.key, [each.key for each in groups])
        yield Text(f"The slowest requests stand out most in {name}. {_tail(group, unit)}")


def _tail(group: GroupFit, unit: str | None) -> str:
    if not (found := tail_ratio(group)):
        return "These samples cannot tell how heavy the tail is."
    level, rarity, ratio = found
    time = phrases.with_interval(group.summary.quantiles[level], unit)
    return (
        f"{phrases.tail_weight(rarity, ratio).capitalize()} tail: 1 in {rarity:,} takes over {time}, "
        f"which is {format_number(ratio)} times the median."
    )


def title(group: GroupFit) -> str:
    return ": ".join(filter(None, [describe(group.key), f"{group.n:,} samples"]))


def overview(groups: Sequence[GroupFit], unit: str | None) -> Table:
    keys = [group.key for group in groups]
    congested = any(group.congestion for group in groups)
    rows = [["", "samples", "median", "99th pct", "in the tail", "best model", *["congestion"] * congested]]
    for group in groups:
        rows.append([describe(group.key, keys), f"{group.n:,}", *brief(group, unit)])
        if congested:
            rows[-1].append(phrases.with_interval(group.congestion.factor) if group.congestion else "-")
    return Table(rows, "<>>>><<"[: len(rows[0])])


def brief(group: GroupFit, unit: str | None) -> list[str]:
    """The median, the 99th percentile, the tail's share, and the best model with how well it fits."""
    median, slow = (format_value(group.summary.quantiles[level].value, unit) for level in ("0.5", "0.99"))
    return [
        median,
        slow,
        tail_share(group, unit),
        misfit(group.model) if group.best else "none",
    ]


def details(group: GroupFit, unit: str | None) -> list[Block]:
    return [*answer(group, unit), *models(group, unit)]


def answer(group: GroupFit, unit: str | None) -> Iterator[Block]:
    yield Text(_tail(group, unit))
    median, slow = (phrases.with_interval(group.summary.quantiles[level], unit) for level in ("0.5", "0.99"))
    slowest = format_value(group.summary.max, unit)
    yield Text(f"Median {median}, 99th percentile {slow}, slowest {slowest}. Brackets hold 95% intervals.")
    if group.congestion:
        yield Text(_congestion(group.congestion))
    if group.best:
        yield Text(" ".join(_meaning(group.model, unit)))


def _meaning(model: Model, unit: str | None) -> Iterator[str]:
    yield f"Best model: {model_name(model)}."
    yield f"{_MEANINGS[model.verdict]}, and misplaces up to {phrases.percent(model.ks)} of the samples."
    if model.family == "splice":
        share, pivot = model.intervals["tail_share"], model.intervals["pivot"]
        # The search for the pivot ends at a least tail, and there its interval means nothing.
        at_limit = share.low is not None and share.value <= 1.001 * share.low
        held = f"at most {phrases.percent(share.value)}" if at_limit else phrases.percent_with_interval(share)
        yield f"Its tail holds {held} of the samples: those above {phrases.with_interval(pivot, unit)}."


def models(group: GroupFit, unit: str | None) -> list[Block]:
    return [*_best(group.model, unit), _ranking(group, unit)] if group.best else []


def _ranking(group: GroupFit, unit: str | None) -> Table:
    rows = [["model", "ΔBIC", "KS", "p", "verdict", "parameters" + (f" (in {unit})" if unit else "")]]
    for model in group.models.values():
        gap = "-" if model.bic is None or group.model.bic is None else f"{model.bic - group.model.bic:,.0f}"
        p_value = "-" if model.p_value is None else f"{model.p_value:.2g}"
        name = NAMES[model.family] + (
            f" (top {phrases.percent(model.n / group.n)})" if model.n < group.n else ""
        )
        rows.append([name, gap, f"{model.ks:.4f}", p_value, verdict(model), _parameters(model)])
    return Table(rows, "<>>><<")


def _parameters(model: Distribution) -> str:
    if model.head and model.tail:
        return model_name(model)
    return ", ".join(f"{name} {_precise(value)}" for name, value in model.params.items())


def _precise(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value:.5g}"


def _best(model: Model, unit: str | None) -> Iterator[Block]:
    rows = [[model_name(model), "estimate", "95% interval"]]
    for name, estimate in model.intervals.items():
        own = unit if name.rpartition(".")[2] in _TIMES else None
        rows.append([name, format_value(estimate.value, own), phrases.interval(estimate, own)])
    # The return levels of a model that does not fit would mislead.
    levels = (model.return_levels or {}) if model.verdict != "rejected" else {}
    for period, level in sorted(levels.items(), key=lambda item: float(item[0])):
        rows.append(
            [f"1 in {period} exceeds", format_value(level.value, unit), phrases.interval(level, unit)]
        )
    yield Table(rows, "<><")
    if levels and model.outside_band:
        yield Text(f"{model.outside_band.count:,} samples lie outside the 95% band of the return levels.")


def _congestion(congestion: Congestion) -> str:
    factor = f"Congestion factor {phrases.with_interval(congestion.factor)} against the baseline."
    if congestion.one_factor:
        return f"{factor} One factor explains the difference, as far as the samples can tell."
    ratios = sorted(congestion.by_quantile.items(), key=lambda item: item[1].value)
    least, most = (
        f"{format_number(ratio.value)} at the {quantile_name(p)}" for p, ratio in (ratios[0], ratios[-1])
    )
    return f"{factor} One factor does not explain the difference: the ratio runs from {least} to {most}."
