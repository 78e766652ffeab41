"""``tick``: collect what has ended, submit what is due, judge, and alert."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from longpole._base.errors import InputError, LongpoleError
from longpole._base.gates import Gate
from longpole._base.options import takes
from longpole._base.results import Caveat, Result
from longpole._base.runs import Run
from longpole._base.wording import suggest
from longpole._features.monitor.alerts.channels import Channel
from longpole._features.monitor.alerts.send import Delivery, send_alerts, send_fault, send_test
from longpole._features.monitor.config.load import Settings, read_settings
from longpole._features.monitor.config.scheduled_runs import ScheduledRun
from longpole._features.monitor.dispatch import Dispatcher
from longpole._features.monitor.due import store_for
from longpole._features.monitor.jobs.queue import Queue
from longpole._features.monitor.options import TickOptions
from longpole._features.monitor.schedule import JobSummary, summary_of
from longpole._features.watch.result import Event, Watch
from longpole._features.watch.run import watch_store
from longpole._store import Store


@dataclass(frozen=True, kw_only=True)
class Tick(Result):
    gate: Gate
    submitted: tuple[JobSummary, ...]
    """In a dry run, those that would be."""
    deferred: tuple[JobSummary, ...]
    """Due, but kept back by the cap that is named as their reason."""
    collected: tuple[JobSummary, ...]
    unfinished: tuple[JobSummary, ...]
    runs: tuple[Run, ...]
    """Of the collected jobs."""
    events: tuple[Event, ...]
    """The regressions that are open in the store."""
    alerts: tuple[Delivery, ...]
    store: Path
    warnings: tuple[Caveat, ...]


@takes(TickOptions)
def tick(options: TickOptions) -> Tick:
    """Does what is due now. Any number may run at once, on any hosts, and one may be killed at any time.

    ``progress`` hears of each job as it is submitted and collected.
    """
    burst, note, progress = options.burst or 0, options.note, options.progress
    if note and not burst:
        raise InputError("--note is for the runs of a --burst.")
    settings = read_settings(options.config)
    scheduled_runs = _chosen(settings, options.kernels, options.resources)
    if burst and not scheduled_runs:
        raise InputError(f"there is no kernel to repeat in {settings.path}. Write one with: longpole init")
    channels, base, path = settings.config.alert, settings.path.parent, settings.store_path(options.store)
    if options.test_alerts and not channels:
        raise InputError(f"there is no [[alert]] table in {settings.path}.")
    with _alerting_faults(path, () if options.dry_run or options.test_alerts else channels, base):
        queue = Queue(store_for(scheduled_runs, path), progress and (lambda job: progress(summary_of(job))))
        dispatcher = Dispatcher(queue, settings, scheduled_runs, options.resources, options.dry_run)
        if not settings.exists:
            message = f"nothing is scheduled, since there is no {settings.path}."
            queue.warn("no_configuration", message, "Write one with: longpole init")
        if options.test_alerts:
            return _result(dispatcher, alerts=[] if options.dry_run else send_test(channels, base))
        if options.dry_run:
            queue.read()
            dispatcher.dispatch(burst, note)
            return _result(dispatcher)
        if not settings.exists and not path.exists():
            return _result(dispatcher)
        try:
            is_busy = not _advance(dispatcher, burst, note, options.wait)
            packing = [] if is_busy else _pack_daily(queue.store)
        except LongpoleError:  # a store that takes no writes can still be judged
            send_alerts(queue.store, watch_store(queue.store).events, channels, base)
            raise
        watch = watch_store(queue.store)
        queue.warnings |= dict.fromkeys([*queue.store.warnings, *packing])
        if is_busy:
            queue.warn("busy", "Another tick is at work on this store, so this one only judged it.")
            return _result(dispatcher, watch)
        result = _result(dispatcher, watch, send_alerts(queue.store, watch.events, channels, base))
        dispatcher.publish(result.warnings)
        return result


@contextmanager
def _alerting_faults(store: Path, channels: Sequence[Channel], base: Path) -> Iterator[None]:
    """Nobody may be reading cron's mail."""
    try:
        yield
    except (LongpoleError, OSError) as fault:
        if failed := [each for each in send_fault(store, fault, channels, base) if each.error]:
            raise LongpoleError(f"{fault} Also, {failed[0].warnings[0].message}") from fault
        raise


def _advance(dispatcher: Dispatcher, burst: int, note: str | None, wait: bool) -> bool:
    queue = dispatcher.queue
    with queue.turn(wait=wait or burst > 0) as held:
        if not held:
            return False
        queue.follow()
        dispatcher.dispatch(burst, note)
    while wait and (jobs := [job for job in queue.jobs if job.progress.site]) and queue.wait_for_any(jobs):
        with queue.turn():
            queue.follow()
            dispatcher.dispatch()
    return True


def _chosen(settings: Settings, kernels: Sequence[str], resources: Sequence[str]) -> list[ScheduledRun]:
    config = settings.config
    for kind, names, tables in (("kernel", kernels, config.kernel), ("resource", resources, config.resource)):
        known = dict.fromkeys(table.name for table in tables)
        for name in names:
            if name not in known:
                raise InputError(f'{settings.path} has no {kind} "{name}". {suggest(name, known)}')
    return [
        scheduled
        for scheduled in settings.scheduled_runs
        if (not kernels or scheduled.request.kernel in kernels)
        and (not resources or scheduled.resource.name in resources)
    ]


def _pack_daily(store: Store) -> list[Caveat]:
    return store.pack()[1] if store.claim(time.strftime("pack on %Y-%m-%d", time.gmtime())) else []


def _result(dispatcher: Dispatcher, watch: Watch | None = None, alerts: Sequence[Delivery] = ()) -> Tick:
    queue = dispatcher.queue
    unjudged = Gate.of(False, [Caveat("not_judged", "no run was judged.")])
    return Tick(
        gate=watch.gate if watch else unjudged,
        deferred=tuple(dispatcher.deferred),
        submitted=tuple(map(summary_of, queue.submitted)),
        collected=tuple(map(summary_of, queue.ended)),
        unfinished=tuple(map(summary_of, queue.jobs)),
        runs=tuple(queue.store.run(job.run) for job in queue.ended if job.run),
        events=tuple(event for event in (watch.events if watch else ()) if event.state == "open"),
        alerts=tuple(alerts),
        store=queue.store.path,
        warnings=(*queue.warnings, *(warning for alert in alerts for warning in alert.warnings)),
    )
