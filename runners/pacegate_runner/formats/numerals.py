"""Parses numbers as tools write them, including thousands separators and decimal commas."""

import math
import re

from pacegate_runner.formats.metric import UnreadableResult

_PLAIN = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|(?a:nan|inf|infinity))", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[, '\xa0\u202f]\d{3})++(?:\.\d++)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d++|[1-9]\d{0,2}(?:[. \xa0\u202f]\d{3})++),\d++(?:[eE][-+]?\d++)?")
_GROUP_MARKS = re.compile(r"[ '\xa0\u202f]")


def number(written: object, place: str) -> float:
    """Parse a number, which may be NaN or infinite. JSON's null is NaN, as JavaScript and Rust write it."""
    if written is None:
        return math.nan
    if isinstance(written, float):
        return written
    text = str(written).strip().replace("−", "-")
    if _PLAIN.fullmatch(text):
        return float(text)
    if _AMBIGUOUS.fullmatch(text):
        thousands, decimal = text.replace(",", ""), text.replace(",", ".")
        raise UnreadableResult(
            f"{place}: {text} may mean {thousands} or {decimal}. "
            "Print it with a decimal point and no separators, for example by running with LC_ALL=C.UTF-8"
        )
    if _GROUPED.fullmatch(text):
        return float(_GROUP_MARKS.sub("", text).replace(",", ""))
    if _DECIMAL_COMMA.fullmatch(text):
        return float(_GROUP_MARKS.sub("", text).replace(".", "").replace(",", "."))
    raise UnreadableResult(f"{place}: {text[:80]!r} is not a number. Write it in the form 1234.5")


def is_number(written: object) -> bool:
    """Whether it looks like a number. That includes an ambiguous one, so that `number` gets to reject it."""
    if isinstance(written, str):
        return any(form.fullmatch(written.strip()) for form in (_PLAIN, _GROUPED, _DECIMAL_COMMA))
    return isinstance(written, int | float) and not isinstance(written, bool)


def is_ambiguous(written: str) -> bool:
    """Whether its comma could be a thousands separator or a decimal mark, as in `1,234`."""
    return _AMBIGUOUS.fullmatch(written.strip()) is not None


def has_decimal_comma(written: str) -> bool:
    """Whether its comma can only be a decimal mark, as in `12,5` and `0,032`."""
    return _DECIMAL_COMMA.fullmatch(written.strip()) is not None and not is_ambiguous(written)
