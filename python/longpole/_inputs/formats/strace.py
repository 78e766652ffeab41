"""The output of strace as a trace: threads, their calls on files, and who started whom."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from longpole._base.errors import InputError
from longpole._base.results import Caveat
from longpole._base.wording import counted, listing
from longpole._inputs.format import Format
from longpole._inputs.formats.strace_descriptors import SPAWNS, are_threads, open_files
from longpole._inputs.formats.strace_files import BLOCKED, Files
from longpole._inputs.formats.strace_lines import EXIT, USAGE, Call, Lines, holds_calls, unescaped
from longpole._inputs.formats.strace_process import FLAGS, Opened, Process, string
from longpole._inputs.source import Source
from longpole._inputs.traces.draft import Action, Draft, Thread

_WAITS = re.compile(
    r"p?poll|p?select6?|epoll_p?wait2?|recv(?:from|m?msg)|accept4?|rt_sig(?:suspend|timedwait)|pause"
)
_KERNEL_QUEUES = ("io_uring_enter", "io_submit")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
_CHILD = re.compile(r"si_pid=(\d+)")


def read(source: Source) -> tuple[Draft, list[Caveat]]:
    lines = Lines(source)
    calls = lines.calls()
    if not lines.is_relative and not any(call.pid for call in calls):
        calls, lines.skipped = _with_children(source.name, calls, lines.skipped)
    tree = _ProcessTree(calls)
    for call in calls:
        try:
            tree.add(call)
        except (ValueError, IndexError):
            lines.skipped += 1
    return tree.draft, list(tree.warnings(source, lines.skipped))


def _with_children(name: str, first: list[Call], skipped: int) -> tuple[list[Call], int]:
    """With -ff, each thread has a file of its own, whose name ends in its pid."""
    if not (named := re.fullmatch(r"(.*\.)(\d+)", name)):
        return first, skipped
    threads = {int(named[2]): first}
    calls = list(first)
    for call in calls:
        child = call.result if call.name in SPAWNS else None
        if child and child not in threads and (path := Path(f"{named[1]}{child}")).is_file():
            # A thread that was killed at once has no call.
            with suppress(InputError, OSError), path.open("rb") as stream:
                lines = Lines(Source(str(path), stream))
                threads[child] = lines.calls()
                calls += threads[child]
                skipped += lines.skipped
    for pid, own in threads.items():
        for call in own:
            call.pid = pid
    return sorted(calls, key=lambda call: call.start), skipped


class _ProcessTree:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.draft, self._zero = Draft(), calls[0].start
        self._files = Files(self.draft)
        self._seen = {call.pid for call in calls}
        spawned = {call.result for call in calls if call.name in SPAWNS}
        self._first = next((call.pid for call in calls if call.pid and call.pid not in spawned), None)
        self._members: dict[int | None, tuple[Thread, Process]] = {}
        self._running: set[int | None] = set()
        self._unfollowed = 0
        self._unnamed = open_files(calls)
        self._inherited = {
            number: Opened(f"descriptor {number}", FLAGS["O_RDWR"] | FLAGS["O_CREAT"])
            for number in self._unnamed
        }
        self._are_threads = are_threads(calls)

    def add(self, call: Call) -> None:
        start = call.start - self._zero
        end = start + (call.length or 0)
        # strace leaves out the pid while there is only one.
        pid = call.pid or (next(iter(self._running)) if len(self._running) == 1 else self._first)
        if pid not in self._members:
            self._adopt(pid, start)
        thread, process = self._members[pid]
        actions = list(self._actions(call, pid, thread, process, start))
        for action in actions:
            thread.add(start, end if action is actions[-1] else start, action)
        thread.end = max(thread.end, end)

    def _adopt(self, pid: int | None, start: int) -> None:
        """The first thread, or one that was there before strace attached."""
        threads = self.draft.threads
        thread = (
            self.draft.add_child(threads[0], start, self._are_threads)
            if threads
            else self.draft.add_rank("localhost", 0, 0, start)
        )
        shared = next((process for _, process in self._members.values() if self._are_threads), None)
        self._members[pid] = thread, shared or Process(thread.id, descriptors=dict(self._inherited))
        self._running.add(pid)

    def _actions(
        self, call: Call, pid: int | None, thread: Thread, process: Process, start: int
    ) -> Iterator[Action]:
        name = call.name
        if name == EXIT or name in ("exit", "exit_group"):
            ending = (
                [pid]
                if name != "exit_group"
                else [one for one in self._running if self._members[one][1] is process]
            )
            self._running.difference_update(ending)
            if thread.id == 0 and name == EXIT:
                self.draft.exit_code = call.result
        elif name in SPAWNS and (call.result or 0) > 0:
            yield from self._spawn(call, thread, process, start)
        elif name == "execve" and call.result == 0:
            process.execute()
            thread.program = posixpath.basename(string(call.arguments[0]))
            if not self.draft.command:
                self.draft.command = [unescaped(word) for word in _STRING.findall(call.arguments[1])]
        elif name in ("wait4", "waitid"):
            child = int(found[1]) if (found := _CHILD.search(call.text)) else call.result
            if child in self._members and "WIFSTOPPED" not in call.text:
                yield {"Join": {"child": self._members[child][0].id}}
            elif child and child > 0:
                yield {"Blocked": {"on": "Child"}}
        elif name == "futex":
            if "FUTEX_WAIT" in call.text:
                yield {"Blocked": {"on": "Thread"}}
        elif _WAITS.fullmatch(name):
            yield BLOCKED
        elif name in _KERNEL_QUEUES:
            self.draft.gaps["kernel_queues"].add(thread.program)
        else:
            yield from self._files.actions(call, process)

    def _spawn(self, call: Call, parent: Thread, process: Process, start: int) -> Iterator[Action]:
        if call.result not in self._seen:
            self._unfollowed += 1
            return
        is_thread = "CLONE_THREAD" in call.text
        child = self.draft.add_child(parent, start, is_thread)
        self._members[call.result] = child, process if is_thread else process.forked(child.id)
        self._running.add(call.result)
        yield {"Spawn": {"child": child.id}}

    def warnings(self, source: Source, skipped: int) -> Iterator[Caveat]:
        name = source.name
        yield Caveat(
            "strace_lacks",
            f"{name} has no MPI calls or locks, so a rank's waiting counts as computation, or as a "
            "wait of fixed length. strace also slows every call, and that is in the times.",
            "longpole trace has neither fault.",
        )
        if is_cut := bool(self._running or source.ends_mid_line or source.warnings):
            message = f"{name} is cut short: it ends before the program did. What is there was read."
            yield Caveat("cut_short", message, "Was strace stopped, or the disk full?")
        if self._unfollowed and not is_cut:
            threads = counted(self._unfollowed, "thread")
            message = f"The trace is partial: {name} lacks {threads} that the program started."
            yield Caveat("children_not_followed", message, f"Record it with: {USAGE}")
        if skipped > source.ends_mid_line:
            message = f"The trace may be partial: {counted(skipped, 'line')} of {name} could not be read."
            yield Caveat("lines_skipped", message, f"Keep the program's output apart: {USAGE}")
        if used := [number for number, opened in self._inherited.items() if self.draft.has_file(opened.path)]:
            message = (
                f"{name} does not name the files that were already open (descriptor {listing(used, 5)})."
            )
            if guessed := [number for number in used if not self._unnamed[number]]:
                message += (
                    f" Of {listing(guessed, 5)}, only the sizes suggest a file, and not a pipe or socket."
                )
            yield Caveat("files_unnamed", message, "Add -y to strace's flags.")


FORMAT = Format(
    "strace's output",
    lambda file: holds_calls(file.head),
    trace=read,
    advice="For the times of its calls, run: longpole show FILE --samples FILE.csv",
)
