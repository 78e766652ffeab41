"""A log as Darshan 3 writes it: a header that says where each module's region lies, and then the regions.

A region is a row of compressed streams, often one from each rank. Numbers are in the writer's byte order.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from longpole._base.errors import InputError
from longpole._base.units import format_size
from longpole._inputs.darshan.log import CALL, LAYERS, TRACES, Columns, Component, Log, Trace
from longpole._inputs.darshan.records import record_type

_ORDERS = {struct.pack(f"{order}q", 6567223): order for order in "<>"}
_FORMATS = ("3.00", "3.10", "3.20", "3.21", "3.41")
# A module's place in the header before format 3.20, before 3.41 and since, and its newest known version.
_MODULES = {
    "POSIX": ((1, 1, 1), 4),
    "MPI-IO": ((2, 2, 2), 3),
    "LUSTRE": ((6, 7, 8), 2),
    "STDIO": ((7, 8, 9), 2),
    "DXT_POSIX": ((8, 9, 10), 2),
    "DXT_MPIIO": ((9, 10, 11), 3),
    "DFS": ((14, 15, 16), 0),
}
_SEGMENT = {"offset": "i8", "bytes": "i8", "start": "f8", "end": "f8"}
_ZLIB, _UNCOMPRESSED = 0, 2
_PIECE = 8 << 10
_LARGEST_REGION = 4 << 30
_MOST = 2**32
"""Ranks, or seconds."""


class UnknownVersionError(InputError):
    """Darshan's own parser may still read the log."""


def recognises(start: bytes) -> bool:
    """The magic number follows eight bytes of version."""
    return start[8:16] in _ORDERS


def read(name: str, content: bytes) -> Log:
    with _refusing_damage(name):
        return _Reader(name, content).log()


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, OverflowError, OSError, struct.error, zlib.error) as error:
        raise InputError(f"{name} is a damaged Darshan log: {error}.") from error


class _Cursor:
    def __init__(self, data: bytes | bytearray, order: str) -> None:
        self.data, self.order, self.at = data, order, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def skip(self, size: int) -> int:
        """Gives where those bytes begin."""
        if not 0 <= size <= len(self.data) - self.at:
            raise ValueError("a record is cut short")
        self.at += size
        return self.at - size

    def take(self, fields: str) -> tuple[Any, ...]:
        fields = self.order + fields
        return struct.unpack_from(fields, self.data, self.skip(struct.calcsize(fields)))


class _Reader:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content
        self._order = _ORDERS[content[8:16]]
        self._format = _text(content[:8])
        if self._format not in _FORMATS:
            raise UnknownVersionError(f"{name} is a Darshan log of the unknown format {self._format!r}.")
        header, era = _Cursor(content, self._order), (self._format >= "3.20") + (self._format >= "3.41")
        self._compression, partial = header.take("16xB7xQ" if era == 2 else "16xB3xI")
        self._names, slots = header.take("2Q"), 64 if era == 2 else 16
        regions, versions = [header.take("2Q") for _ in range(slots)], header.take(f"{slots}I")
        if max(map(sum, [self._names, *regions])) > len(content):
            raise ValueError("it is cut short")
        end = min((offset for offset, length in (self._names, *regions) if length), default=len(content))
        self._job = header.at, end - header.at

        places = {module: each[era] for module, (each, _) in _MODULES.items() if regions[each[era]][1]}
        self._regions = {module: regions[place] for module, place in places.items()}
        self._versions = {module: versions[place] for module, place in places.items()}
        self._incomplete = {module for module, place in places.items() if partial >> place & 1}
        self._unreadable = {each for each in places if not 0 < self._versions[each] <= _MODULES[each][1]}

    def log(self) -> Log:
        for module in self._unreadable & {*LAYERS, "LUSTRE"}:
            raise UnknownVersionError(
                f"{self._name} has {module} records of the unknown version {self._versions[module]}."
            )
        job = self._unpacked(*self._job)
        if self._format >= "3.41":
            start, start_ns, end, end_ns, ranks = job.take("8x5q1032x")
            seconds = end - start + (end_ns - start_ns) / 1e9
        else:
            start, end, ranks = job.take("8x3q1032x")
            seconds = end - start + 1
        return Log(
            ranks=ranks,
            seconds=seconds,
            command=_text(job.data[job.at :]).partition("\n")[0].split(),
            paths=dict(self._paths()),
            layouts=dict(self._layouts()),
            layers={layer: self._counters(layer) for layer in LAYERS},
            trace=self._trace,
            modules=set(self._regions),
            incomplete=self._incomplete,
            unreadable=self._unreadable,
        )

    def _paths(self) -> Iterator[tuple[int, str]]:
        names = self._unpacked(*self._names)
        while names:
            (file,) = names.take("Q")
            if self._format == "3.00":
                (length,) = names.take("I")
            else:
                length = names.data.find(0, names.at) + 1 - names.at
            yield file, _text(names.data[names.skip(length) : names.at])

    def _counters(self, layer: str) -> Columns:
        kind = record_type(layer, self._versions.get(layer, 1), self._order)
        records = np.frombuffer(self._module(layer).data, kind)
        return {name: records[name] for name in kind.names or ()}

    def _layouts(self) -> Iterator[tuple[int, list[Component]]]:
        records = self._module("LUSTRE")
        while records:
            if self._versions["LUSTRE"] == 1:
                file, size, count = records.take("Q32x2Q")
                yield file, [Component(size, records.take(f"{count}q"))]
                continue
            file, parts, stripes = records.take("Q8x2Q")
            components = [records.take("2q16x2q24x") for _ in range(parts)]
            osts, layout = records.take(f"{stripes}q"), []
            for size, count, begin, end in components:
                if size == -1:  # room that was left unused
                    break
                layout.append(Component(size, osts[:count], begin, end))
                osts = osts[count:]
            yield file, layout

    def _trace(self, layer: str) -> Trace:
        module, hosts, owners, segments = TRACES[layer], dict[str, int](), [], bytearray()
        # The newest version of each module added the thread to a segment.
        size = 40 if self._versions.get(module) == _MODULES[module][1] else 32
        with _refusing_damage(self._name):
            records = self._module(module)
            while records:
                file, rank, name, writes, reads = records.take("Qq8x64s2Q")
                segments += records.data[records.skip((writes + reads) * size) : records.at]
                host = hosts.setdefault(_text(name), len(hosts))
                owners += [(file, rank, host, True, writes), (file, rank, host, False, reads)]
        # Until it is overwritten, the offset holds how many segments an owner has.
        first = np.array([(*owner, 0, 0, 0, np.nan) for owner in owners], CALL)
        calls = np.repeat(first, first["offset"])
        for place, (field, kind) in enumerate(_SEGMENT.items()):
            calls[field] = np.frombuffer(segments, self._order + kind)[place :: size // 8]
        if not all((np.abs(calls[field]) < _MOST).all() for field in ("rank", "start", "end")):
            raise InputError(
                f"{self._name} is a damaged Darshan log: a request's rank or time is impossible."
            )
        return Trace(calls, list(hosts))

    def _module(self, module: str) -> _Cursor:
        is_readable = module in self._regions and module not in self._unreadable
        return self._unpacked(*self._regions[module]) if is_readable else _Cursor(b"", self._order)

    def _unpacked(self, offset: int, length: int) -> _Cursor:
        packed, data = memoryview(self._content)[offset : offset + length], bytearray()
        if self._compression == _UNCOMPRESSED:
            return _Cursor(bytes(packed), self._order)
        while packed:
            stream = self._decompressor()
            while not stream.eof:
                # In pieces, because a decompressor copies all that follows its stream.
                if not (piece := packed[:_PIECE]):
                    raise ValueError("a compressed region is cut short")
                data += stream.decompress(piece, _LARGEST_REGION - len(data))
                if len(data) == _LARGEST_REGION:
                    raise InputError(f"{self._name} is past the limit of {format_size(_LARGEST_REGION)}.")
                packed = packed[len(piece) - len(stream.unused_data) :]
        return _Cursor(data, self._order)

    def _decompressor(self) -> Any:
        if self._compression == _ZLIB:
            return zlib.decompressobj()
        import bz2

        return bz2.BZ2Decompressor()


def _text(field: bytes | bytearray) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
