"""A trace's running time on storage that has only been measured.

``workload`` says what the trace asks for, ``measurements`` what the samples hold, and ``probing`` measures
the one to get the other. ``contention`` and ``storage`` make a model of both, and ``simulating`` runs it.
"""
