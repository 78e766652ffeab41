"""From a check's samples to its answers."""

from dataclasses import fields, replace

from longpole._base.errors import InputError, LongpoleError
from longpole._features.blame.run import blame_samples
from longpole._features.check.result import Answer, Check, GroupCheck
from longpole._features.fit.run import GroupFit, fit_group
from longpole._features.predict.prediction import GroupPrediction, on_the_storage
from longpole._features.predict.run import storage_models
from longpole._models.groups import Grouping
from longpole._models.method import Method
from longpole._models.predictor import Question
from longpole._models.storage.curves import REPLICATES
from longpole._models.storage.levels import LABELS
from longpole._models.summary import Prepared, merge_warnings, prepare

OPS = ("write", "read")
FAMILIES = ("gev", "splice")


def analysed(check: Check, nodes: int | None, method: Method) -> Check:
    try:
        samples = Grouping().read(check.samples, optional_labels=LABELS, rounds=True)
        models, skipped = storage_models(samples, method)
    except InputError as cause:
        raise LongpoleError(
            f"only {check.n} requests fitted into the budgets, too few to model. They are in "
            f"{check.samples}. Try a longer --duration, a larger --max-bytes or a smaller --size."
        ) from cause
    models.sort(key=lambda model: OPS.index(str(model.key["op"])))
    answers = [_answer(check, on_the_storage(model, Question(check.slowest_of), nodes)) for model in models]
    levels = prepare(Grouping().split(samples), check.unit)[0]
    groups = [
        _group(level, answer, method)
        for answer in answers
        for level in levels
        if level.group.key["op"] == answer.op
    ]
    blame = blame_samples(samples, method)
    of_answers = merge_warnings([(answer.key, answer.warnings) for answer in answers])
    return replace(
        check,
        answers=tuple(answers),
        groups=tuple(groups),
        blame=blame,
        warnings=(*check.warnings, *(blame or samples).warnings, *skipped, *of_answers),
    )


def _answer(check: Check, predicted: GroupPrediction) -> Answer:
    op = str(predicted.key["op"])
    read_data = check.settings.get("read_data", "just written") if op == "read" else None
    # No block is read twice, so the data is a budget too.
    more_data = " It may also need more data to read." * (read_data not in (None, "just written"))
    warnings = tuple(
        replace(one, advice=f"{one.advice}{more_data}") if one.code == "limit_not_reached" else one
        for one in predicted.warnings
    )
    return Answer(
        **vars(replace(predicted, warnings=warnings)),
        op=op,
        concurrency=max((level for level in predicted.levels if level <= check.slowest_of), default=1),
        read_data=read_data,
    )


def _group(level: Prepared, answer: Answer, method: Method) -> GroupCheck:
    # No answer rests on these fits, and `fit` makes finer ones.
    fitted = fit_group(level, FAMILIES, replace(method, replicates=REPLICATES))
    further = {field.name for field in fields(GroupCheck)} - {field.name for field in fields(GroupFit)}
    return GroupCheck(**vars(fitted), **{name: getattr(answer, name) for name in further})
