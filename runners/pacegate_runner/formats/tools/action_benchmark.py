"""github-action-benchmark's custom JSON: [{name, unit, value}]. It is also what `pacegate results --json` prints."""

from typing import Any

from pacegate_runner.formats.directions import direction_of_unit
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.numerals import number


def recognises(document: Any) -> bool:
    match document:
        case [{"name": _, "value": _, "unit": _}, *_]:
            return True
    return False


def entries(document: Any) -> Entries:
    for result in document:
        name, unit, stated = result["name"], result["unit"], result.get("better")
        # The names are prose, such as "Free Memory", so no direction is taken from them.
        better = stated if stated in ("higher", "lower") else direction_of_unit(unit)
        yield Sample(name, number(result["value"], name), unit, better, origin=str(result.get("extra")))
