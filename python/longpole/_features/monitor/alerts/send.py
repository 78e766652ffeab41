"""Which alerts are due, and the records that keep each from going twice."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from longpole._base.errors import LongpoleError
from longpole._base.results import Caveat, Result
from longpole._features.monitor.alerts.channels import Channel
from longpole._features.monitor.alerts.message import Message, message_of, message_of_fault
from longpole._features.monitor.alerts.outbox import Outbox
from longpole._features.watch.marks import Mark
from longpole._store import Record, Store

if TYPE_CHECKING:
    from longpole._features.watch.result import Event

ALERT, DELIVERY, FAULT = "alert", "delivery", "fault"
REPEAT_FAULT_AFTER = timedelta(days=1)
RETRY_FOR = timedelta(days=7)
"""After its event has closed, an undelivered alert is tried until it is this old."""


@dataclass(frozen=True)
class Delivery(Result):
    channel: str
    subject: str
    error: str | None = None

    @property
    def warnings(self) -> list[Caveat]:
        message = f"an alert was not delivered by {self.channel}: {self.error}."
        return [Caveat("alert_failed", message, "The next tick tries again.")] if self.error else []


def send_alerts(
    store: Store, events: Iterable["Event"], channels: Sequence[Channel], base: Path
) -> list[Delivery]:
    """Sends each open event through each channel that has not had it, and gives what was attempted.

    A delivery is recorded after it succeeds, so a crash in between repeats an alert and never loses one.
    """
    if not channels:
        return []
    outbox = Outbox(store.path, store)
    with outbox.turn() as held:
        if not held:
            return []
        still_open = _file_alerts(outbox, events, channels, store.path)
        deliveries = []
        for channel in {_key(channel): channel for channel in channels}.values():
            for alert, message in _due(outbox, channel, still_open):
                deliveries.append(_deliver(channel, message, base))
                if deliveries[-1].error:
                    break  # the rest would each wait for the same fault
                outbox.append(DELIVERY, {"alert": alert.id, "channel": _key(channel), "by": str(channel)})
        return deliveries


def send_fault(store: Path, fault: Exception, channels: Sequence[Channel], base: Path) -> list[Delivery]:
    """Says that the store cannot be used, once a day for each kind of fault. It does not touch the store."""
    if not channels:
        return []
    outbox, message, deliveries = Outbox(store), message_of_fault(fault), []
    with outbox.turn() as held:
        sent = [
            record.data for record in outbox.records(FAULT, datetime.now(timezone.utc) - REPEAT_FAULT_AFTER)
        ]
        for key, channel in {_key(channel): channel for channel in channels}.items():
            if held and (data := {"channel": key, "fault": type(fault).__name__}) not in sent:
                deliveries.append(_deliver(channel, message, base))
                if not deliveries[-1].error:
                    outbox.append(FAULT, data)
    return deliveries


def send_test(channels: Sequence[Channel], base: Path) -> list[Delivery]:
    message = Message("longpole: a test of alerts", "Alerts of regressions will arrive here.\n")
    return [_deliver(channel, message, base) for channel in channels]


def _key(channel: Channel) -> str:
    """Where it leads, so that mending a port or a password sends nothing again."""
    return hashlib.sha256(f"{type(channel).__name__} {channel.address}".encode()).hexdigest()[:16]


def _file_alerts(
    outbox: Outbox, events: Iterable["Event"], channels: Sequence[Channel], store: Path
) -> dict[str, Message]:
    """Records an alert for each open event that has none. Gives today's message for each, by its id."""
    known = [
        (alert.id, Mark.from_data(alert.data["mark"]), set(alert.data.get("named", ())))
        for alert in outbox.records(ALERT)
    ]
    messages: dict[str, Message] = {}
    for event in events:
        if event.state == "open":
            message = message_of(event, store)
            # A culprit's name is news. One more target of a server that was named is not.
            named = {suspect.server or suspect.name for suspect in event.suspects}
            id = next((id for id, mark, told in known if mark.matches(event.mark) and named <= told), None)
            data = {
                "mark": event.mark.to_data(),
                "named": sorted(named),
                "message": message,
                "channels": [*map(_key, channels)],
            }
            messages.setdefault(id or outbox.append(ALERT, data).id, message)
    return messages


def _due(outbox: Outbox, channel: Channel, still_open: dict[str, Message]) -> list[tuple[Record, Message]]:
    key, oldest = _key(channel), datetime.now(timezone.utc) - RETRY_FOR
    sent = {record.data["alert"] for record in outbox.records(DELIVERY) if record.data["channel"] == key}
    return [
        (alert, still_open.get(alert.id) or msgspec.convert(alert.data["message"], Message))
        for alert in outbox.records(ALERT)
        if alert.id not in sent
        and (alert.id in still_open or (key in alert.data["channels"] and alert.time > oldest))
    ]


def _deliver(channel: Channel, message: Message, base: Path) -> Delivery:
    try:
        channel.deliver(message, base)
    except (OSError, ValueError, LongpoleError) as error:
        return Delivery(str(channel), message.subject, str(getattr(error, "reason", error)).rstrip("."))
    return Delivery(str(channel), message.subject)
