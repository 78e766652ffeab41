from longpole._base.runs import OUTPUT


def values(entry):
    """The metrics of a run that must have succeeded."""
    assert entry.run.status == "ok", f"{entry.run.cause}\n{output(entry)[-2000:]}"
    return {metric.name: metric.value for metric in entry.run.metrics}


def cause(entry):
    """Of a run that must have failed."""
    assert (entry.run.status, entry.run.metrics) == ("failed", ())
    return entry.run.cause


def output(entry):
    return entry.files.get(OUTPUT, b"").decode()
