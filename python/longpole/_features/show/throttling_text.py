"""How a trace was throttled, in words."""

from longpole._base.units import format_value
from longpole._base.wording import counted
from longpole._features.show.throttling import Throttling


def account(throttling: Throttling) -> str:
    runs = throttling.runs
    if not runs:
        return "There was nothing to throttle: no task does I/O beside another."
    calls = "every call" if throttling.every == 1 else f"one call in {throttling.every:,}"
    took = format_value(sum(run.seconds for run in runs), "s")
    sentences = [
        f"Throttled {len({run.node for run in runs})} of {counted(throttling.candidates, 'task')} with I/O, "
        f"holding {calls}, in {counted(len(runs), 'run')} and {took}."
    ]
    if throttling.barriers:
        sentences.append(f"Recognised {counted(throttling.barriers, 'barrier')}.")
    if throttling.differences:
        sentences.append(f"The runs differed by up to {counted(throttling.differences, 'call')}.")
    if throttling.validated:
        sentences.append("The period was validated by replays.")
    return " ".join(sentences)
