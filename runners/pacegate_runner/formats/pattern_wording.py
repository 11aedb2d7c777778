"""Infers a unit and a direction from a pattern's own text, as in `images/sec: (.+)` or `took (.+) ms`."""

import re

from pacegate_runner.formats import units
from pacegate_runner.formats.directions import direction, direction_of_unit, unit_in
from pacegate_runner.protocol import Better, Pattern

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|\(\?P?<\w+>|\(\?|.", re.DOTALL)
_SPACING = re.compile(r"(?:\\[st]| )[*+?]?|\\b")
_LABEL = re.compile(r"(?<![\w/\\@-])(\w[\w/@-]*+)(?:\\?[)\]\"'])?[ :=]*+\Z")
_SUFFIX = re.compile(r" *+([\w/%]++)(?! *[:=])")


def meaning(pattern: Pattern) -> tuple[str, Better | None]:
    """Return the unit and the direction. What the config does not give comes from the words around the group."""
    label, suffix = _words_around_the_value(pattern.expression)
    written_units = {unit_in(word) or word for word in (label, suffix) if _is_unit(unit_in(word) or word)}
    written_directions = {direction(label, ""), *map(direction_of_unit, written_units)} - {None}
    is_unambiguous = len(written_units) <= 1 and len(written_directions) <= 1
    unit = pattern.unit or (next(iter(written_units), "") if is_unambiguous else "")
    if better := direction(pattern.name, pattern.unit):
        return unit, better
    return unit, next(iter(written_directions), None) if is_unambiguous else None


def _is_unit(word: str) -> bool:
    # Beside a number, `min` is as often a minimum as it is minutes.
    return word != "min" and (word == "%" or units.is_speed(word) or units.is_size(word))


def spells_a_comma(expression: str) -> bool:
    """Whether the group asks for commas among the digits, as `([\\d,]+)` does, unlike `(\\S+)` and `([^,]+)`."""
    tokens, opening, closing = _value_group(expression)
    group = re.sub(r"\{\d*+,\d*+\}", "", "".join(each for each in tokens[opening:closing] if not each.startswith("[^")))
    return "," in group


def _value_group(expression: str) -> tuple[list[str], int, int]:
    """Return the expression's tokens, and the indexes of those that open and close the number's group."""
    tokens = _TOKEN.findall(expression)
    groups = [index for index, token in enumerate(tokens) if token == "(" or token.startswith(("(?P<", "(?<"))]
    if not groups:
        return [], 0, 0
    opening = next((index for index in groups if tokens[index].endswith("<value>")), groups[0])
    depth, closing = 0, opening
    for closing in range(opening, len(tokens)):
        depth += tokens[closing].startswith("(") - (tokens[closing] == ")")
        if depth == 0:
            break
    return tokens, opening, closing


def _words_around_the_value(expression: str) -> tuple[str, str]:
    tokens, opening, closing = _value_group(expression)
    label = _LABEL.search(_as_text(tokens[:opening]))
    suffix = _SUFFIX.match(_as_text(tokens[closing + 1 :]))
    return label[1] if label else "", suffix[1] if suffix else ""


def _as_text(tokens: list[str]) -> str:
    return _SPACING.sub(" ", "".join(tokens)).replace(r"\/", "/").replace(r"\-", "-")
