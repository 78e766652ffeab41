"""Runs and samples in forms that are easy to compare."""

from longpole._base.samples import partition


def values(run):
    return {metric.name: metric.value for metric in run.metrics}


def groups(samples):
    kinds = partition({kind: samples.labels[kind] for kind in samples.kinds})
    return {tuple(key.values()): samples.values[rows] for key, rows in kinds}


def codes(result):
    return {warning.code for warning in result.warnings}
