"""The main job: probe a file system, fit, predict, test the prediction, and report."""

from longpole._features.check.result import Check
from longpole._features.check.run import check

__all__ = ["Check", "check"]
