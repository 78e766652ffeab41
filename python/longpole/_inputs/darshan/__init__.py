"""Darshan's logs.

``binary`` and ``text`` each read one into a ``log.Log``. From that come its ``counters``, its ``requests``
and a ``trace``.
"""
