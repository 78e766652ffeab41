"""Runs one benchmark inside an allocation, and returns it as an entry for the store.

A ``Request`` says what to run. ``catalogue`` turns it into a ``Case`` for one ``Kernel``, and ``execute``
runs that. Each file in ``benchmarks`` holds one program's input, command and check; ``benchmark`` is what
they share.
"""
