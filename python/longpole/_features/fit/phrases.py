"""How models are put into words."""

from longpole._base.units import format_value
from longpole._features.fit.run import GroupFit, Model
from longpole._models.distribution import Distribution
from longpole._models.families import NAMES
from longpole._models.summary import FEW_SAMPLES
from longpole._render.phrases import percent

_RARITIES = {"0.999": 1000, "0.99": 100}
_FEWEST_BEYOND = 3


def tail_ratio(group: GroupFit) -> tuple[str, int, float] | None:
    """The rarest quantile that the samples reach: its level, as one in so many, and in medians."""
    quantiles = group.summary.quantiles
    for level, rarity in _RARITIES.items():
        if group.n >= _FEWEST_BEYOND * rarity and quantiles["0.5"].value > 0:
            return level, rarity, quantiles[level].value / quantiles["0.5"].value
    return None


def model_name(model: Distribution) -> str:
    if model.head and model.tail:
        return f"{NAMES[model.head.family]} + {NAMES[model.tail.family]} tail"
    return NAMES[model.family]


def verdict(model: Model) -> str:
    """A small sample rejects little, which is no evidence of a fit."""
    if model.verdict == "fits" and model.n < FEW_SAMPLES:
        return "not rejected"
    return "poor fit" if model.verdict == "rejected" else model.verdict


def misfit(model: Model) -> str:
    return f"{NAMES[model.family]} {percent(model.ks)} off, {verdict(model)}"


def tail_share(group: GroupFit, unit: str | None) -> str:
    if "splice" not in group.models:
        return "-"
    params = group.models["splice"].params
    return f"{percent(params['tail_share'])} > {format_value(params['pivot'], unit)}"
