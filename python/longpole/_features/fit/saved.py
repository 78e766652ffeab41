"""The saved model: a stored format, described in docs/reference/fit.md."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from longpole import _native
from longpole._base.errors import InputError
from longpole._base.files import StrPath
from longpole._base.outputs import MODEL, write_output
from longpole._base.samples import Floats, Label
from longpole._models.groups import Group, Grouping, as_tuple
from longpole._models.method import Method

FORMAT = "longpole model"
VERSION = 1
MAX_BYTES = 2**30


class SavedGroup(msgspec.Struct, frozen=True):
    key: dict[str, Label]
    n: int
    curve: dict[str, Any]

    def evaluate(self, function: str, points: Floats) -> Floats:
        return _native.evaluate_curve(msgspec.json.encode(self.curve), function, points)


class _Signature(msgspec.Struct, frozen=True):
    format: str
    version: int


class SavedModel(_Signature, frozen=True):
    unit: str | None
    group_by: tuple[str, ...]
    per_round: bool
    block_size: int | None
    pool: tuple[str, ...]
    groups: list[SavedGroup]

    @staticmethod
    def of(
        groups: Sequence[tuple[Group, str | None]], unit: str | None, grouping: Grouping, method: Method
    ) -> SavedModel:
        """Each group comes with the family to use, or None for the curve that ``predict`` uses."""
        saved = []
        for group, family in groups:
            predictor = _native.Sample(group.values).predictor(
                replace(method, replicates=0).encode(family=family)
            )
            saved.append(
                SavedGroup(dict(group.key), len(group.values), msgspec.json.decode(predictor.curve()))
            )
        return SavedModel(
            FORMAT,
            VERSION,
            unit,
            as_tuple(grouping.group_by),
            bool(grouping.per_round),
            grouping.block_size,
            as_tuple(grouping.pool),
            saved,
        )

    @staticmethod
    def read(path: StrPath) -> SavedModel:
        try:
            with Path(path).open("rb") as file:
                content = file.read(MAX_BYTES).removeprefix(b"\xef\xbb\xbf")
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}.") from error
        try:
            signature = msgspec.json.decode(content, type=_Signature)
        except ValueError:
            signature = None
        if signature is None or signature.format != FORMAT:
            raise InputError(
                f"{path} is not a whole saved model. Make one with: longpole fit FILE --save MODEL"
            )
        if signature.version > VERSION:
            raise InputError(
                f"{path} is a model of version {signature.version}. Upgrade longpole to read it."
            )
        try:
            model = msgspec.json.decode(content, type=SavedModel)
            for group in model.groups:
                group.evaluate("sf", np.zeros(1))
        except ValueError as error:
            raise InputError(f"the model {path} is damaged: {error}.") from error
        return model

    def write(self, path: StrPath, inputs: Iterable[StrPath], force: bool) -> Path:
        return write_output(MODEL, path, msgspec.json.encode(self).decode() + "\n", inputs, force)
