"""``import``: other programs' output into the store."""
