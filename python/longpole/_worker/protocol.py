"""How jobs and replies travel. ``crates/worker/src/protocol.rs`` and ``job.rs`` are the other side."""

import json
import os
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

import msgspec

VERSION = 3

Reply = TypeVar("Reply")


class Message(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Job(Message, Generic[Reply], frozen=True, tag=True, tag_field="name"):
    def encode(self, timeout: float) -> str:
        """``timeout`` is the longest that one call on a file system may take."""
        job = msgspec.to_builtins(self, enc_hook=_encode)
        return json.dumps({"version": VERSION, "timeout": nanoseconds(timeout), "job": job})

    def decode(self, reply: object) -> Reply:
        (kind,) = get_args(self.__orig_bases__[0])  # type: ignore[attr-defined]
        decoded: Reply = msgspec.convert(reply, kind, dec_hook=_decode_path)
        return decoded


def nanoseconds(seconds: float) -> int:
    return round(min(seconds * 1e9, 2**62))


def _encode(value: Path | range) -> object:
    """As serde has Rust's Range and OsString. JSON's strings cannot carry every path."""
    if isinstance(value, range):
        return {"start": value.start, "end": value.stop}
    return {"Unix": list(os.fsencode(value))}


def _decode_path(_: type, value: Any) -> Path:
    return Path(os.fsdecode(bytes(value["Unix"])))
