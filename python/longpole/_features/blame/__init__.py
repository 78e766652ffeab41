"""``blame``: which targets or hosts are slower than their peers, beyond chance."""
