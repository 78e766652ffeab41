"""Tells people of each regression once, by e-mail, webhook or command."""

from longpole._features.monitor.alerts.channels import Channel
from longpole._features.monitor.alerts.send import Delivery, send_alerts, send_fault, send_test

__all__ = ["Channel", "Delivery", "send_alerts", "send_fault", "send_test"]
