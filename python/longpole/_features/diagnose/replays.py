"""Measures savings, by replaying the trace with and without remedies."""

import tempfile
from dataclasses import replace
from pathlib import Path

from longpole import _native
from longpole._base.files import StrPath
from longpole._base.results import Caveat
from longpole._features.diagnose.options import DiagnoseOptions
from longpole._features.diagnose.remedies import REMEDIES
from longpole._features.diagnose.result import Diagnosis
from longpole._features.diagnose.trace_savings import TraceSavings
from longpole._features.replay.run import replay

_MOST_TRIED = 3


def measured(
    result: Diagnosis, savings: TraceSavings, directory: StrPath, options: DiagnoseOptions
) -> Diagnosis:
    able = {remedy.code for remedy in REMEDIES if remedy.changes_requests}
    codes = [finding.code for finding in result.findings if finding.code in able]
    if not codes:
        untried = Caveat("not_replayed", "nothing was replayed: no finding changes a request.")
        return replace(result, warnings=(*result.warnings, untried))
    warnings = {warning.code: warning for warning in result.warnings}

    def seconds(*codes: str) -> float:
        # A launcher's first rank may be on another host, which has its own temporary files.
        with tempfile.TemporaryDirectory(
            prefix="longpole-", dir=directory if options.launcher else None
        ) as folder:
            _native.save_graph(savings.mended(codes).as_graph()[0], savings.calls.graph, Path(folder))
            done = replay(folder, directory, launcher=options.launcher, only=["/"])
        warnings.update({warning.code: warning for warning in done.warnings if warning.code not in warnings})
        return done.seconds or 0.0

    before = seconds()
    saved = {code: before - seconds(code) for code in codes[:_MOST_TRIED]}
    together = before - seconds(*codes) if 1 < len(codes) == len(result.findings) else None
    return replace(
        result,
        findings=tuple(replace(one, measured_saving=saved.get(one.code)) for one in result.findings),
        replayed_seconds=before,
        measured_together=together,
        warnings=tuple(warnings.values()),
    )
