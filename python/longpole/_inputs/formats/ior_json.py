"""IOR's report as JSON, which may hold stray lines and duplicate keys, and lack a closing bracket."""

from collections.abc import Iterator

from longpole._inputs.formats import ior
from longpole._inputs.runs.draft import Draft, Reader
from longpole._inputs.runs.loose_json import objects_in
from longpole._inputs.runs.printout import Printout


def _read(printout: Printout) -> Iterator[Draft]:
    objects = objects_in(printout.text)
    header = next((found for found in objects if "Began" in found), {})
    # Where a brace is missing, the last member lands in the wrong object.
    header = next((found for found in objects if "Finished" in found), {}) | header
    header.setdefault("Version", printout.first(r"IOR-(\S+):") or "")
    tests: list[ior.Test] = []
    for found in objects:
        if "StartTime" in found:
            tests.append(ior.Test(dict(found)))
        elif tests and "totalTime" in found and "access" in found:
            tests[-1].rows.append(found)
        elif tests and ("xfersize" in found or "testFileName" in found):
            tests[-1].settings |= found
    summary = [found for found in objects if "operation" in found and "xsizeMiB" in found]
    for test in tests:
        test.summary = [row for row in summary if row.get("TestID") == test.settings.get("TestID")]
    return ior.drafts(printout, header, tests)


READER = Reader(
    "ior",
    _read,
    begin=r'(?:\{\s*"Version" ?: ?"[^"\n]*",|IOR-\S+: MPI Coordinated.*\s*\{)\s*"Began"',
    end=r'.*"(?:Finished|xsizeMiB)"',
    sign=r'.*"bwMiB" ?:',
)
