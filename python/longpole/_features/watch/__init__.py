"""``watch``: when each series changed, and what changed with it."""
