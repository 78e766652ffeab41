"""``blame``: which targets or hosts are slower than their peers, beyond chance."""

from longpole._features.blame.result import Blame
from longpole._features.blame.run import blame, blame_samples

__all__ = ["Blame", "blame", "blame_samples"]
