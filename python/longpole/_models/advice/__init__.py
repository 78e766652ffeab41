"""``advise``: which stripe count and size a job should use, from a size sweep on single targets."""

from longpole._models.advice.result import Advice
from longpole._models.advice.run import advise

__all__ = ["Advice", "advise"]
