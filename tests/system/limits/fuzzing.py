"""Ways to damage a valid input. FUZZ=N tries N examples of each property, in place of a few."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

ODD_TEXTS = ["", " ", "\0", "a\0b", "\ud800", "\n", "../x", "é😀\u2028", "`|<b>@ana", "1,234", "nan"]
ODD_TEXTS += ["😀" * 200, "x" * 3000]
ODD_NUMBERS = [0, -1, 1, 0.5, 2**31, 2**53, 2**63, 10**400, 5e-324, 1.7e308, -1.7e308, float("inf"), float("nan")]
ODD_SHAPES = [None, True, False, [], [1], [[]], {}, {"a": {}}]
_LEFT_OUT = object()


def fuzz(examples):
    return settings(max_examples=int(os.environ.get("FUZZ", examples)), suppress_health_check=list(HealthCheck))


def texts_of(*pieces, most=14):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


@st.composite
def spliced(draw, sample, fillers):
    """The text or bytes with a few stretches replaced."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(sample)))
        sample = sample[:start] + draw(fillers) + sample[start + draw(st.sampled_from([0, 1, 2, 5, 30])) :]
    return sample


def places_in(value, above=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*above, key)
        yield from places_in(value[key], (*above, key))


def with_value(document, place, value):
    container = document = copy.deepcopy(document)
    for key in place[:-1]:
        container = container[key]
    if value is _LEFT_OUT:
        del container[place[-1]]
    else:
        container[place[-1]] = value
    return document


def value_at(document, place):
    return value_at(document[place[0]], place[1:]) if place else document


@st.composite
def altered(draw, document, most=2):
    """The JSON document with a few values replaced or left out. Most keep their type, and so get further."""
    for _ in range(draw(st.integers(1, most))):
        if places := list(places_in(document)):
            place = draw(st.sampled_from(places))
            anything = st.sampled_from([*ODD_TEXTS, *ODD_NUMBERS, *ODD_SHAPES, _LEFT_OUT])
            alike = st.sampled_from(ODD_TEXTS if isinstance(value_at(document, place), str) else ODD_NUMBERS)
            document = with_value(document, place, draw(st.one_of(alike, anything)))
    return document
