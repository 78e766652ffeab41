"""``advise``: which stripe count and size a job should use, from a size sweep on single targets."""

from longpole._features.advise.result import Advice
from longpole._features.advise.run import advise

__all__ = ["Advice", "advise"]
