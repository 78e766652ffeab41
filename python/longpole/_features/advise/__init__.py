"""``advise``: which stripe count and size a job should use, from a size sweep on single targets."""
