"""``runs``: listing, annotating and looking after the stored runs."""
