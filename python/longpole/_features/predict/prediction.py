"""The slowest of N for one kind of request: on the measured storage, or for independent requests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from longpole._base.results import Caveat, Result, internal
from longpole._base.wording import listing, quantile_name
from longpole._features.fit.run import fit_group
from longpole._models.families import NAMES
from longpole._models.groups import Key
from longpole._models.method import Method
from longpole._models.predictor import QUANTILES, Answer, Deadline, Predicted, Predictor, Question
from longpole._models.storage import explanation
from longpole._models.storage.deadlines import deadline_of
from longpole._models.storage.explanation import Saturation, Shares, Tail
from longpole._models.storage.model import StorageModel
from longpole._models.storage.slowest import SelfTest, Slowest
from longpole._models.summary import FEW_SAMPLES, Prepared, allowing_for_time_outs, merge_warnings


@dataclass(frozen=True, kw_only=True)
class GroupPrediction(Result):
    key: Key
    n: int
    quantiles: Mapping[str, Predicted]
    extrapolated: bool
    """Whether any of the quantiles lies beyond the data."""
    tail_family: str | None
    targets: int
    deadline: Deadline | None
    independent: bool = True
    """Whether the requests are taken not to slow each other. Then the next six are empty."""
    nodes: int | None = None
    """The hosts that make the N requests."""
    levels: tuple[int, ...] = ()
    saturation: tuple[Saturation, ...] = ()
    shares: Shares | None = None
    tail: Tail | None = None
    self_test: SelfTest | None = None
    warnings: tuple[Caveat, ...]
    predictor: Predictor | Slowest = internal()
    question: Question = internal()
    asked_nodes: int | None = internal(default=None)

    def quantiles_for(self, requests: int) -> Mapping[str, Predicted]:
        """The usual quantiles for another N."""
        question = replace(self.question, requests=requests, probabilities=QUANTILES, deadline=None)
        if isinstance(self.predictor, Slowest):
            return self.predictor.quantiles(question, self.asked_nodes)
        return self.predictor.answer(question).quantiles


def on_the_storage(model: StorageModel, question: Question, nodes: int | None) -> GroupPrediction:
    slowest, size = Slowest(model), model.key.get("bytes")
    quantiles, hosts = slowest.quantiles(question, nodes), min(nodes or model.top.hosts, question.requests)
    of_tails = [(tail.group.key, tuple(_about_tail(tail, model))) for tail in model.tails]
    return GroupPrediction(
        key=model.key,
        n=model.n,
        quantiles=allowing_for_time_outs(quantiles, (tail.group for tail in model.tails)),
        extrapolated=any(quantile.basis == "extrapolated" for quantile in quantiles.values()),
        tail_family=model.tail_family,
        targets=len(model.tails),
        deadline=None
        if question.deadline is None
        else deadline_of(slowest, question, question.deadline, nodes),
        independent=False,
        nodes=hosts,
        levels=tuple(level.count for level in model.levels),
        saturation=explanation.saturations(model, size if isinstance(size, int) else None),
        shares=None if question.stragglers else explanation.shares(model, question.requests, hosts),
        tail=explanation.tail(model),
        self_test=slowest.self_test,
        warnings=(*merge_warnings(of_tails), *_left_open(model, question.requests, hosts)),
        predictor=slowest,
        question=question,
        asked_nodes=nodes,
    )


def _about_tail(tail: Prepared, model: StorageModel) -> Iterator[Caveat]:
    if len(model.levels) == 1:
        yield from tail.warnings
    else:
        # The other warnings would take the levels that were joined in the sample for a change of load.
        yield from (caveat for caveat in tail.warnings if caveat.code == "timed_out")
        if (count := len(tail.group.values)) < FEW_SAMPLES:
            yield Caveat(
                "few_samples",
                f"only {count} requests met no queue, too few to show how slow the rare ones are. "
                "The 99th percentile is rough.",
                "A longer run would have more.",
            )
    yield from _rejection(tail, model.family, model.method)


def _left_open(model: StorageModel, requests: int, hosts: int) -> Iterator[Caveat]:
    """Why an interval is wide, and what would narrow it."""
    if model.left_out:
        counts = listing([f"{level.count:,}" for level in model.left_out])
        yield Caveat("level_skipped", f"left out the samples at concurrency {counts}, which are too few.")
    if requests > model.top.count and not model.is_saturated:
        yield Caveat(
            "limit_not_reached",
            f"no limit was reached at a concurrency of up to {model.top.count:,}, so the interval's upper "
            "end allows for one just above that.",
            f"To narrow it, measure more at once: longpole check DIR --slowest-of {requests}, "
            "with a longer --duration or a larger --max-bytes if need be.",
        )
    elif requests < model.levels[0].count:
        yield Caveat(
            "limit_not_reached",
            f"no fewer than {model.levels[0].count:,} at once were measured, and those may have queued.",
            f"To narrow the interval: longpole check DIR --slowest-of {requests}",
        )
    if hosts == min(model.top.hosts, requests):
        return
    ranks = max(model.top.hosts, 2) if not model.knows_whose_limit else hosts
    command = f'longpole check DIR --launcher "srun -N{ranks} -n{ranks}"'
    advice = f"To narrow it, measure from {ranks:,} hosts: {command}"
    if not model.knows_whose_limit and model.limits:
        message = "the limit may be each client's own or one that all share, and the interval spans both."
        yield Caveat("whose_limit", message, advice)
    elif hosts > model.top.hosts and not (model.limits.shared or model.limits.target):
        message = "no limit that all hosts share was reached, so the interval's upper end allows for one."
        yield Caveat("shared_limit_not_reached", message, advice)


def if_independent(
    key: Key, targets: Sequence[Prepared], question: Question, family: str | None, method: Method
) -> GroupPrediction:
    predictor = Predictor(targets, family, method)
    answer = predictor.answer(question)
    of_targets = [
        (target.group.key, (*target.warnings, *_rejection(target, family, method))) for target in targets
    ]
    return GroupPrediction(
        key=key,
        n=predictor.n,
        quantiles=allowing_for_time_outs(answer.quantiles, (target.group for target in targets)),
        extrapolated=any(quantile.basis == "extrapolated" for quantile in answer.quantiles.values()),
        tail_family=answer.tail_family,
        targets=len(targets),
        deadline=answer.deadline,
        warnings=(*merge_warnings(of_targets), *_caveats(answer, predictor.n)),
        predictor=predictor,
        question=question,
    )


def _rejection(target: Prepared, family: str | None, method: Method) -> Iterator[Caveat]:
    if family and (model := fit_group(target, [family], method).model).verdict in ("rejected", "undecided"):
        yield Caveat(
            "model_rejected",
            f"the {NAMES[family]} model does not fit: it misplaces up to {model.ks:.1%} of the samples.",
            "Leave out --model to predict from the samples themselves.",
        )


def _caveats(answer: Answer, n: int) -> Iterator[Caveat]:
    if answer.makeshift_tail and any(quantile.basis != "measured" for quantile in answer.quantiles.values()):
        yield Caveat(
            "tail_misfit",
            "no tail fits the slowest samples, as when they are few or rare stalls stand apart. They are "
            "used as they are, and what lies beyond them is a guess.",
            "A longer run would meet more of them.",
        )
    beyond = {
        level: quantile for level, quantile in answer.quantiles.items() if quantile.basis == "extrapolated"
    }
    if beyond:
        names = " and the ".join(map(quantile_name, beyond))
        needed = max(quantile.samples_needed or 0 for quantile in beyond.values())
        yield Caveat(
            "extrapolated",
            f"the {names} {'are' if len(beyond) > 1 else 'is'} extrapolated beyond the {n:,} samples.",
            f"About {float(f'{needed:.2g}'):,.0f} would settle that without a model." if needed else None,
        )
