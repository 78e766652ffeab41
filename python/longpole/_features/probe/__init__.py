"""Plans a measurement within its budgets, has the worker make it, and says how it went.

``probe`` is the public function. Other packages can give an explicit cycle of steps instead::

    cycle = [Step("write", 2**20, 1)] * 8 + [Step("write", 2**20, 4)] * 2 + [Step("read", 2**20, 16)]
    options = ParsedOptions(duration=30.0, max_bytes=2**34, budget_is_goal=True, dry_run=False, force=False)
    result = run_cycle(directory, cycle, out, options, progress=None)

Each entry of the cycle is one round. The cycle repeats ``options.rounds`` times or, without that,
until a budget ends, which ``budget_is_goal`` makes no cause for a warning. Set-up counts towards both
budgets: a file is made when it is first needed, so list the cheap steps first. The run ends within
about half a round of its duration, or a round and its set-up during the first cycle. Reads have files
of their own, and take their blocks oldest first.
``progress`` is called with a ``Progress`` about twenty times a second.

To suit the cycle to a launcher, give a function in its place. It is called once, with the number of ranks,
or with None if the requests will come from threads on this host::

    run_cycle(directory, lambda ranks: [Step("write", 2**20, ranks or 16)], out, options)

With ``options.climb``, the cycle has each operation once, and the run chooses the levels of concurrency.

The result is a ``Probe``. Bad arguments, and too little space or memory, raise ``InputError`` before
anything is measured. A run that fails raises ``ProbeError``, and one that is stopped by a signal
``ProbeInterrupted`` (a ``KeyboardInterrupt``); both hold what was measured in ``result``.
"""
