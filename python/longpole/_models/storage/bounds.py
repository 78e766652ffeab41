"""The least and the most that a median wait could be, for all that the measured levels leave open."""

import math
from dataclasses import replace

from longpole._models.predictor import Question
from longpole._models.storage.contention import Limits, Setup
from longpole._models.storage.model import StorageModel


def bounds(model: StorageModel, question: Question, setup: Setup, median: float) -> tuple[float, float]:
    top, lowest, medians = model.top, model.levels[0], [median]
    if question.requests < lowest.count:  # Even the lowest level may have waited in a queue.
        medians.append(median * question.requests / lowest.count)

    # So many times the requests of the highest level: in all, or on each host if that may be what counts.
    load = (question.requests - question.stragglers) / top.count
    measured_hosts = min(top.hosts, question.requests)
    if setup.hosts != measured_hosts and not model.knows_whose_limit:
        load *= max(measured_hosts / setup.hosts, 1)
        asked = replace(question, probabilities=(0.5,))
        shared, own = (
            model.quantiles(asked, replace(setup, limits=limits), intervals=False)[0].value
            for limits in (model.limits, _as_clients(model))
        )
        medians.append(median * own / shared if shared else median)

    # No more throughput is certain than was measured.
    if load > 1 and model.is_saturated:
        medians.append(load * top.count / top.throughput)
    elif load > 1:
        medians.append(median + (math.ceil(load) - 1) * max(top.bulk, model.mean_alone))
    return min(medians), max(medians)


def _as_clients(model: StorageModel) -> Limits:
    """The limits, if the one that was found were each client's own."""
    if not (found := model.limits.shared or model.limits.target):
        return model.limits
    servers = found.servers * (1 if model.limits.shared else len(model.targets())) / model.top.hosts
    whole = math.ceil(servers)
    return Limits(client=replace(found, servers=whole, load=found.load * whole / servers))
