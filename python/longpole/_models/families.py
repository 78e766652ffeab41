"""The models' names, and why one may have no fit. Light enough for ``--help`` to import."""

NAMES = {
    "gev": "GEV",
    "gumbel": "Gumbel",
    "splice": "head+tail",
    "powerlaw": "power law",
    "lognormal": "log-normal",
    "gamma": "gamma",
    "weibull": "Weibull",
    "exponential": "exponential",
    "normal": "normal",
    "cauchy": "Cauchy",
    "uniform": "uniform",
}

PIVOT_RULES = ("bic", "ks")

NO_FIT = {
    "no_regular_maximum": "the likelihood has no regular maximum, as when values tie or pile up at one end",
    "needs_positive_values": "it needs values above zero",
    "too_few_values": "there are too few distinct values",
    "too_narrow": "the values vary so little that it cannot be told from the normal",
}
