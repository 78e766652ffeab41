"""``predict``: how long a job waits for the slowest of N requests."""
