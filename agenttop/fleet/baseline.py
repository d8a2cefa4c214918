"""A saved sample of runs, to compare later ones with, and to lend its fitted speeds to a single trace."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from agenttop.analysis.timing.speeds import Speed
from agenttop.fleet.diff.sample import Sample
from agenttop.model.errors import InputError
from agenttop.model.text import one_line
from agenttop.sources.files.paths import reason
from agenttop.sources.sinks.files import write_whole

_VERSION = 1
_FORMAT = "agenttop-baseline"
# The format's name is this near to one end of the file, however it was reformatted or its keys reordered.
_END_BYTES = 200
_Part = TypeVar("_Part")


class _Envelope(Struct, frozen=True):
    format: str
    version: int
    sample: msgspec.Raw = msgspec.Raw(b"null")


class _Fit(Struct, frozen=True):
    speeds: dict[str, Speed]


def is_baseline(path: str | Path) -> bool:
    """By content. A pipe never is one: looking would use it up."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            head = file.read(_END_BYTES)
            file.seek(max(os.path.getsize(path) - _END_BYTES, 0))
            tail = file.read(_END_BYTES)
    except OSError:
        return False
    return any(f'"format":"{_FORMAT}"'.encode() in b"".join(end.split()) for end in (head, tail))


def load_baseline(path: Path) -> Sample:
    sample = _load(path, Sample)
    _check_speeds(path, sample.speeds)
    return sample


def load_speeds(path: Path) -> dict[str, Speed]:
    """The fitted speed of each model, without building the rest."""
    speeds = _load(path, _Fit).speeds
    _check_speeds(path, speeds)
    return speeds


def check_destination(path: Path) -> None:
    """Fails before the traces are read, and keeps a slip of the hand from replacing one of them."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot save the baseline: there is no such folder")
    if path.exists() and not (is_baseline(path) or (path.is_file() and not path.stat().st_size)):
        raise InputError(f"{path}: it exists and is no baseline, so it is left as it is; choose another name")


def save_baseline(sample: Sample, path: Path) -> None:
    data = msgspec.json.encode({"format": _FORMAT, "version": _VERSION, "sample": sample}) + b"\n"
    try:
        write_whole(path, [data])
    except OSError as error:
        raise InputError(f"{path}: cannot save the baseline: {reason(error)}") from None


def _load(path: Path, part: type[_Part]) -> _Part:
    try:
        if not is_baseline(path):
            path.stat()
            raise InputError(f"{path}: not a baseline; save one with `agenttop profile --save-baseline FILE`")
        envelope = msgspec.json.decode(path.read_bytes().removeprefix(BOM_UTF8), type=_Envelope)
        if envelope.version > _VERSION:
            raise InputError(
                f"{path}: this baseline has version {envelope.version}, and this agenttop reads up to {_VERSION}; "
                "upgrade agenttop, or save the baseline again"
            )
        return msgspec.json.decode(envelope.sample, type=part)
    except OSError as error:
        raise InputError(f"{path}: {reason(error)}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _damaged(path, str(error)) from None


def _check_speeds(path: Path, speeds: dict[str, Speed]) -> None:
    for model, speed in speeds.items():
        if not all(0 <= term < 1e12 for term in (speed.base_ms, speed.ms_per_input_token, speed.ms_per_output_token)):
            raise _damaged(path, f"the speed of {model} is out of range")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: the baseline is damaged ({one_line(cause)}); save it again")
