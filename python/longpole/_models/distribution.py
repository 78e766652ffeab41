"""A distribution that can be evaluated and sampled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.options import one_of
from longpole._base.results import Result
from longpole._models.families import NAMES, NO_FIT


@dataclass(frozen=True)
class Distribution(Result):
    """A family with its parameters. The methods take a number or an array, as SciPy's do."""

    family: str
    params: Mapping[str, float]
    head: Distribution | None = None
    """Of a splice: the distribution that is cut off at the pivot."""
    tail: Distribution | None = None
    """Of a splice: the distribution that starts at the pivot."""

    @staticmethod
    def fit(values: ArrayLike, family: str) -> Distribution:
        """The maximum-likelihood parameters alone. ``longpole.fit`` adds intervals, tests and warnings."""
        try:
            numbers = np.ascontiguousarray(np.ma.compressed(values) if np.ma.isMA(values) else values, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"the values are not all numbers: {error}.") from error
        if numbers.ndim != 1:
            raise InputError(f"the values must have one dimension, and they have {numbers.ndim}.")
        try:
            return _DECODER.decode(
                _native.estimate(numbers, msgspec.json.encode(one_of("the family", family, NAMES)))
            )
        except _native.Unusable as error:
            raise InputError(f"{error}.") from None
        except _native.NoFit as error:
            raise InputError(f"no {NAMES[family]} fit: {NO_FIT[str(error)]}.") from None

    def logpdf(self, x: ArrayLike) -> Any:
        """The logarithm of the density."""
        return self._evaluate("logpdf", x)

    def pdf(self, x: ArrayLike) -> Any:
        """The density."""
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Any:
        """The chance of a value of at most ``x``."""
        return self._evaluate("cdf", x)

    def sf(self, x: ArrayLike) -> Any:
        """The chance of a value above ``x``, accurate far out in the tail."""
        return self._evaluate("sf", x)

    def ppf(self, p: ArrayLike) -> Any:
        """The inverse of ``cdf``."""
        return self._evaluate("ppf", p)

    def isf(self, s: ArrayLike) -> Any:
        """The inverse of ``sf``."""
        return self._evaluate("isf", s)

    def rvs(
        self, size: int | tuple[int, ...] | None = None, random_state: int | np.random.Generator | None = None
    ) -> Any:
        """Random values. ``random_state`` is a seed or a numpy generator."""
        return self.isf(np.random.default_rng(random_state).uniform(2.0**-54, 1.0, size))

    def _evaluate(self, function: str, points: ArrayLike) -> Any:
        array = np.asarray(points, dtype=float)
        described = Distribution(self.family, self.params, self.head, self.tail).to_dict()
        try:
            values = _native.evaluate(msgspec.json.encode(described, enc_hook=float), function, array.ravel())
        except ValueError:
            name = NAMES[one_of("the family", self.family, NAMES)]
            raise InputError(
                f"{dict(self.params)} are not the parameters of a {name} distribution."
            ) from None
        return values.reshape(array.shape)[()]


_DECODER = msgspec.json.Decoder(Distribution)
