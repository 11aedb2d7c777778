"""Reads a number from any log with the user's regular expression. RE2 runs it, so it cannot backtrack."""

import re
from collections import deque
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

from pacegate_runner import regex
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.numerals import has_decimal_comma, is_ambiguous, number
from pacegate_runner.formats.pattern_wording import meaning, spells_a_comma
from pacegate_runner.protocol import Pattern

_NUMBER_GOES_ON = re.compile(rb"[,.]?\d|[eE][-+]?\d")
_NUMBER_BEGAN = re.compile(rb"\d[,.]\Z")
_DECIMAL_POINT = re.compile(rb"(?<![\d.:])\d++\.\d++(?![.:]\d)")  # not in a version, an address or a time
_NEARBY = 200  # bytes


def entries(pattern: Pattern, log: str) -> Entries:
    compiled, group = _compiled(pattern)
    data = log.encode(errors="replace")
    matches = (each for each in compiled.finditer(data) if each.start(group) >= 0)
    kept = islice(matches, pattern.skip, None)
    unit, better = meaning(pattern)
    is_found = False

    @cache
    def commas_are_decimal() -> bool:
        return any(has_decimal_comma(_written(each, group, data)) for each in compiled.finditer(data))

    def disambiguate(written: str, start: int) -> str:
        """Resolve the comma in a number such as `6,145`, if the log or the expression shows what it means."""
        if commas_are_decimal():
            return written.replace(",", ".")
        before, after = data[max(0, start - _NEARBY) : start], data[start : start + _NEARBY]
        line = before.rpartition(b"\n")[2] + after.partition(b"\n")[0]
        is_separator = spells_a_comma(pattern.expression) or _DECIMAL_POINT.search(line)
        return written.replace(",", "") if is_separator else written

    for match in deque(kept, maxlen=1) if pattern.take == "last" else kept:
        is_found = True
        yield Sample(pattern.name, _value(match, group, data, disambiguate), unit, better)
    if not is_found:
        skipping = f" after the first {pattern.skip} that `skip` leaves out" if pattern.skip else ""
        raise UnreadableResult(
            f"the pattern `{pattern.expression}` for {pattern.name!r} has no match{skipping}. "
            "Try it on a saved log with `pacegate results --pattern`"
        )


def _compiled(pattern: Pattern) -> tuple[Any, int]:
    """Compile the expression in multi-line mode. Return it with the number of the value's group."""
    try:
        compiled = regex.compiled(b"(?m)" + pattern.expression.encode(errors="replace"))
    except regex.BadExpression as error:
        cause = str(error).replace("(?m)", "")
        raise UnreadableResult(
            f"the pattern `{pattern.expression}` is not valid ({cause}). "
            "Use RE2's syntax, which has no look-around or back-references"
        ) from None
    if not compiled.groups:
        raise UnreadableResult(f"the pattern `{pattern.expression}` has no group. Put parentheses around the number")
    return compiled, compiled.groupindex.get(b"value", 1)


def _written(match: Any, group: int, data: bytes) -> str:
    start, end = match.span(group)
    return data[start:end].decode(errors="replace").rstrip(".,;")  # the sentence's punctuation


def _value(match: Any, group: int, data: bytes, disambiguate: Callable[[str, int], str]) -> float:
    start, end = match.span(group)
    written = _written(match, group, data)
    is_cut_short = end == match.end() and data[end - 1 : end].isdigit() and _NUMBER_GOES_ON.match(data, end)
    is_entered_late = start == match.start() and _NUMBER_BEGAN.search(data[max(0, start - 2) : start])
    try:
        if is_cut_short or is_entered_late:
            around = data[max(0, start - 20) : end + 20][:200].decode(errors="replace")
            raise UnreadableResult(
                f"the pattern takes only {written[:80]!r} of the number in {around!r}. "
                r"Make its group take all of it, as ([-+\d.,e]+) does, or match the separator too"
            )
        return number(disambiguate(written, start) if is_ambiguous(written) else written, "the pattern's match")
    except UnreadableResult as error:
        # Counted only now: counting the lines before every match would take quadratic time.
        line = data.count(b"\n", 0, start) + 1
        raise UnreadableResult(f"line {line}: {error}") from None
