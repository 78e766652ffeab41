"""What is due, what is running, and whether the monitoring itself has stopped."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from longpole._base.tables import csv_text
from longpole._base.times import format_moment
from longpole._base.units import SECONDS_PER
from longpole._base.wording import counted
from longpole._dashboard.view import PageRequest, View
from longpole._features.monitor.schedule import Appointment, Schedule, schedule_of

ENDED_JOBS = 30
PATIENCE_SECONDS = 3600


def schedule(request: PageRequest) -> View:
    schedule = schedule_of(request.snapshot.store, ended=ENDED_JOBS)
    context = {"schedule": schedule, "is_overdue": is_overdue, "period": _period}
    return View("schedule.html", "Schedule", context, lambda: _csv(schedule), "schedule")


def is_overdue(appointment: Appointment) -> bool:
    return datetime.now().astimezone() - appointment.next > timedelta(
        seconds=max(PATIENCE_SECONDS, appointment.period)
    )


def delays(request: PageRequest) -> Iterator[str]:
    """No news is not good news if nothing runs."""
    for resource in schedule_of(request.snapshot.store, ended=0).resources:
        if overdue := sum(map(is_overdue, resource.appointments)):
            kernels = counted(overdue, "kernel is", "kernels are")
            ticked = format_moment(resource.ticked)
            yield f"{kernels} overdue on {resource.name}. The last tick was at {ticked}."


def _period(seconds: float) -> str:
    unit = next((unit for unit in ("d", "h", "min") if seconds % SECONDS_PER[unit] == 0), "s")
    return f"{seconds / SECONDS_PER[unit]:g} {unit}"


def _csv(schedule: Schedule) -> str:
    rows: list[list[object]] = [["kernel", "state", "time", "period", "job", "run", "reason"]]
    for resource in schedule.resources:
        rows += [
            [str(each.subject), "due", each.next, each.period, None, None, None]
            for each in resource.appointments
        ]
    for job in (*schedule.unfinished, *schedule.ended):
        rows.append([str(job.subject), job.state, job.created, None, job.number, job.run, job.reason])
    return csv_text(rows)
