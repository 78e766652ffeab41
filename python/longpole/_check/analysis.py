"""From a check's samples to its answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from longpole._base.errors import InputError, LongpoleError
from longpole._base.results import Caveat
from longpole._base.samples import Samples
from longpole._check.result import Answer, Check, GroupCheck
from longpole._check.self_test import if_shared, overlapped, self_test
from longpole._models.blame import blame_samples
from longpole._models.fitting import fit_group
from longpole._models.groups import Key, Selection
from longpole._models.method import Method
from longpole._models.predicting import predict_group
from longpole._models.predictor import Question
from longpole._models.summary import Prepared, merge_warnings, prepare

OPS = ("write", "read")
FAMILIES = ("gev", "splice")

Item = TypeVar("Item")


def analysed(check: Check, method: Method) -> Check:
    try:
        samples = Selection(per_round=True).read(check.samples, optional_labels=("target", "host"))
        requests, skipped = prepare(Selection().split(samples), check.unit)
    except InputError as cause:
        raise LongpoleError(
            f"only {check.n} requests finished in time, which is too few to model. They are in "
            f"{check.samples}. Try a longer --duration, a larger --max-bytes or a smaller --size."
        ) from cause
    requests.sort(key=lambda sample: OPS.index(str(sample.group.key["op"])))
    groups = tuple(_group(sample, Question(check.slowest_of), method) for sample in requests)
    answers = tuple(_answers(samples, groups, check.slowest_of, method))
    check = replace(check, groups=groups, answers=answers, blame=blame_samples(samples, method))

    leading = [check._group_of(answer) for answer in answers]
    of_groups = merge_warnings(
        [(group.key, group.warnings) for group in leading], [group.key for group in groups]
    )
    of_reading = check.blame.warnings if check.blame else samples.warnings
    return replace(
        check, warnings=(*check.warnings, *_independence(answers), *of_reading, *skipped, *of_groups)
    )


def _group(sample: Prepared, question: Question, method: Method) -> GroupCheck:
    fitted = fit_group(sample, FAMILIES, method)
    predicted = predict_group(sample.group.key, [sample], question, None, method)
    warnings = tuple(dict.fromkeys((*fitted.warnings, *predicted.warnings)))
    return replace(GroupCheck(**vars(fitted) | vars(predicted)), warnings=warnings)


def _answers(
    samples: Samples, groups: Sequence[GroupCheck], requests: int, method: Method
) -> Iterator[Answer]:
    maxima = Selection(per_round=True).split(samples)
    for op in OPS:
        if not (by_level := _by_level(op, [(group.key, group) for group in groups])):
            continue
        level = max((level for level in by_level if level <= requests), default=min(by_level))
        rounds = _by_level(op, [(group.key, group) for group in maxima])
        test = self_test(rounds, overlapped(samples, op, max(rounds)), method)
        yield Answer(
            op=op,
            concurrency=level,
            quantiles=by_level[level].quantiles,
            extrapolated=by_level[level].extrapolated,
            self_test=test,
            if_shared=if_shared(test, requests),
        )


def _by_level(op: str, keyed: Sequence[tuple[Key, Item]]) -> Mapping[int, Item]:
    return {int(key["concurrency"]): item for key, item in keyed if key["op"] == op}


def _independence(answers: Sequence[Answer]) -> Iterator[Caveat]:
    if failed := [f"{a.op}s" for a in answers if a.self_test and a.self_test.verdict == "failed"]:
        yield Caveat(
            "not_independent",
            f"concurrent {' and '.join(failed)} did not behave as independent requests, "
            "which the slowest of N assumes.",
            "A real job can wait far longer if its requests share a bottleneck.",
        )
