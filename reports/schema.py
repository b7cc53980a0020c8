"""Checks records against their types in `validation.records`, so that damage is named where it is read."""

import math
import types
import typing
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from validation import records

Check = Callable[[Any], Any]
"""Returns the value, made safe to print; raises Malformed."""

KINDS = {
    typing.get_args(hints["kind"])[0]: each
    for each in vars(records).values()
    if typing.is_typeddict(each) and "kind" in (hints := typing.get_type_hints(each))
}


class Malformed(Exception):
    pass


def _holds(condition: object, value: Any, wanted: str) -> Any:
    if not condition:
        raise Malformed(f"must be {wanted}, not {value!r:.40}")
    return value


def _text(value: Any) -> str:
    if type(value) is str and value.isascii():
        return value
    # A file name can hold a lone surrogate, which no output can encode.
    return _holds(type(value) is str, value, "text").encode(errors="backslashreplace").decode()


def _number(value: Any) -> float:
    usable = math.isfinite(value) if type(value) is float else type(value) is int and abs(value) < 2**63
    return value if usable else _holds(False, value, "a finite number")


def _count(value: Any) -> int:
    return value if type(value) is int and abs(value) < 2**128 else _holds(False, value, "an integer")


def _record(hint: Any) -> Check:
    fields = {name: _check(each) for name, each in typing.get_type_hints(hint).items()}
    required = hint.__required_keys__

    def check(record: Any) -> Any:
        for name in required - _holds(type(record) is dict, record, "an object").keys():
            raise Malformed(f"lacks {name!r}")
        for name, value in record.items():
            try:
                if name in fields:
                    record[name] = fields[name](value)
            except Malformed as error:
                raise Malformed(f"has {name!r}, which {error}") from None
        return record

    return check


@cache
def _check(hint: Any) -> Check:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if typing.is_typeddict(hint):
        return _record(hint)
    if origin is Literal:
        return lambda value: value if value in arguments else _holds(False, value, " or ".join(arguments))
    if origin is None:
        return {str: _text, float: _number, int: _count}.get(hint, lambda value: value)
    first, *others = map(_check, arguments)
    if origin is types.UnionType:
        return lambda value: None if value is None else first(value)
    if origin is dict:
        return lambda x: {_text(k): others[0](v) for k, v in _holds(type(x) is dict, x, "an object").items()}

    def check_list(value: Any) -> list[Any]:
        _holds(
            type(value) is list and (origin is list or len(value) == len(arguments)), value, "a whole list"
        )
        return [first(each) for each in value]

    return check_list


def _require_measured(record: dict[str, Any], *names: str) -> None:
    """These are divided by and drawn on logarithmic axes."""
    for name in names:
        if not 1e-30 < record.get(name, 0) < 1e30:
            raise Malformed(f"has no positive {name!r} of a likely size")


def checked(record: dict[str, Any]) -> dict[str, Any] | None:
    """The record, or None if it is of a kind that a later release added. Unknown fields pass too."""
    if _text(record["kind"]) not in KINDS:
        return None
    _check(KINDS[record["kind"]])(record)
    if record["kind"] == "case":
        # Only four fields of a case are promised, and its status alone decides.
        if record["status"] in ("failed", "crashed"):
            record.setdefault("failure", {"cause": "no cause recorded", "message": ""})
        elif record["status"] == "skipped":
            record.setdefault("reason", "no reason recorded")
    elif record["kind"] == "machine":
        _require_measured(record, "bandwidth", "peak")
    elif record["kind"] == "bench":
        _require_measured(record, "copy_seconds", "limit_seconds", *record.keys() & {"operations"})
        for timing in [record, *(each for each in record["peers"] if "skipped" not in each)]:
            _require_measured(timing, "seconds", "least")
        for peer in record["peers"]:
            _holds(
                "name" in peer and ("skipped" in peer or "within" in peer), peer, "a whole result of a peer"
            )
    elif "shard" in record:
        _holds(
            1 <= record["shard"][0] <= record["shard"][1], record["shard"], "a shard from 1 to their count"
        )
    return record
