"""Whether an object that a tool returned plainly says that the call failed."""

from functools import lru_cache
from typing import Any

from agenttop.semantics.dialects import phrases
from agenttop.semantics.dialects import result_fields as names

# An error may repeat what was asked for, such as a query or an id.
_MOST_ECHOES = 2
_LONGEST_WORD = 40


def says_failed(value: dict[str, Any]) -> bool:
    """A record that has an error among its other fields, such as a job that failed, was fetched with success."""
    if names.VERDICTS.isdisjoint(map(_plain, value)):
        return False
    fields = {_plain(name): field for name, field in value.items()}
    kind, status = _word_in(fields, names.KINDS), _word_in(fields, names.STATUSES)
    if phrases.AWAITS_APPROVAL.search(f"{kind} {status}"):
        return False
    if _is_flagged(fields) or exit_code_in(value) or exit_code_in(fields.get("metadata")):
        return True
    if status in names.SUCCESS_WORDS or any(fields.get(name) is True for name in names.SUCCESS_FLAGS):
        return False
    if status == "error" and len(fields) <= names.MOST_FIELDS_OF_A_MESSAGE:
        return True
    others = [name for name, field in fields.items() if field and name not in names.ABOUT_ERROR]
    if kind in names.FAILED_KINDS:
        return names.OUTPUTS.issuperset(others)
    if status in names.FAILED_STATUSES:
        return names.OUTPUTS.issuperset(others) and sum(map(bool, fields.values())) > 1
    return _has_error(fields) and (not others or _leads_with_error(fields, others))


def exit_code_in(value: Any) -> int | None:
    if type(value) is not dict:
        return None
    fields = {_plain(name): field for name, field in value.items()}
    # A bare `code` is a process's only beside its output.
    for name in (*names.EXIT_CODES, *(("code",) if "stderr" in fields else ())):
        if type(code := fields.get(name)) is int or (type(code) is str and phrases.WHOLE_NUMBER.fullmatch(code)):
            return int(code)
    return None


@lru_cache(maxsize=1024)
def _plain(name: object) -> str:
    return str(name).lower().replace("_", "")


def _word_in(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((word[:_LONGEST_WORD].lower() for key in keys if type(word := fields.get(key)) is str), "")


def _is_flagged(fields: dict[str, Any]) -> bool:
    if fields.get("iserror") is True or (fields.get("timedout") is True and "stdout" in fields):
        return True
    if any(fields.get(name) is False or fields.get(name) == "false" for name in names.SUCCESS_FLAGS):
        return True
    # With no error beside it, a 0 may be a count.
    return fields.get("success") == 0 and type(fields.get("error")) is str


def _has_error(fields: dict[str, Any]) -> bool:
    """GraphQL lists its errors beside `data`. A linter's list of errors is an answer, and so is a number."""
    errors = [fields.get(name) for name in names.ERRORS] + [fields.get("errors") if "data" in fields else None]
    return any(
        error and type(error) not in (int, float) and not (type(error) is str and error.lower() in names.NO_ERROR)
        for error in errors
    )


def _leads_with_error(fields: dict[str, Any], others: list[str]) -> bool:
    """As in `{"error": "no such order", "order_id": 7}`. A record's own error comes after what the record is."""
    are_echoes = len(others) <= _MOST_ECHOES and not any(type(fields[name]) in (dict, list) for name in others)
    return are_echoes and next(iter(fields)) in names.ERRORS and fields.keys().isdisjoint(("state", "status"))
