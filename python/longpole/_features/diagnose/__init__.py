"""Why a job is slow, what to change, and what that saves.

Each file in ``remedies`` recognises a pattern and rewrites the trace's ``calls``, with the helpers of
``merging`` and ``background``. ``trace_savings`` times the rewritten trace, and ``log_savings`` does what
it can for a log that has only counters. ``prices`` says how long a request takes that the job never made.
"""
