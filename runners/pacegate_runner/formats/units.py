"""Recognises units, and converts between those that measure the same thing."""

import re
from functools import lru_cache
from typing import NamedTuple

_SI = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_BINARY = {"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40}
_PER = re.compile(r"/| per ")


class _Measure(NamedTuple):
    of: str
    per: str
    scale: float


def _spelled(quantity: str, scales: dict[str, float]) -> dict[str, tuple[str, float]]:
    return {word: (quantity, scale) for words, scale in scales.items() for word in words.split()}


_TIMES = {
    "ps": 1e-12,
    "ns nsec nanosecond nanoseconds": 1e-9,
    "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond microseconds": 1e-6,
    "ms msec millis millisecond milliseconds": 1e-3,
    "s sec secs second seconds": 1,
    "min mins minute minutes": 60,
    "h hr hour hours": 3600,
}
_SIZES = {"B byte bytes": 1, "kilobytes": 1e3, "megabytes": 1e6, "gigabytes": 1e9} | {
    f"{prefix}B": scale for prefix, scale in (_SI | _BINARY).items()
}
_WORDS = (
    _spelled("time", _TIMES)
    | _spelled("size", _SIZES)
    | _spelled("share", {"fraction": 1, "% percent": 0.01})
    | _spelled("op", {"op ops": 1})
    | _spelled("iteration", {"it iter iters iteration iterations": 1})
    | _spelled("image", {"img imgs image images": 1})
    | _spelled("token", {"tok toks token tokens": 1})
    | _spelled("request", {"req reqs request requests": 1})
    | _spelled("sample", {"sample samples": 1})
    | _spelled("item", {"item items": 1})
    | _spelled("step", {"step steps": 1})
)
_RATES_IN_ONE_WORD = {"fps": "frames/s", "qps": "queries/s", "rps": "requests/s", "flops": "FLOP/s"}


def convert(value: float, unit: str, to: str) -> float | None:
    """Convert a value, or return None if the two units do not measure the same thing."""
    if unit == to:
        return value
    for source in _measures(unit):
        for target in _measures(to):
            if (source.of, source.per) == (target.of, target.per):
                return value * (source.scale / target.scale)
    return None


def is_speed(unit: str) -> bool:
    return is_time(unit) or is_rate(unit)


def is_time(unit: str) -> bool:
    """Whether it is a time, such as `ms` or `ms/step`."""
    return any(each.of == "time" and each.per != "time" for each in _measures(unit))


def is_rate(unit: str) -> bool:
    return any(each.per == "time" and each.of != "time" for each in _measures(unit))


def is_size(unit: str) -> bool:
    """Whether it is a size, such as `MiB` or `B/op`."""
    return any(each.of == "size" and each.per != "time" for each in _measures(unit))


def is_known_word(word: str) -> bool:
    return _known(word) is not None


def without_prefix(word: str) -> tuple[str, float] | None:
    """Split `kimg` into `img` and 1,000. It splits `keys` too, so the result is only one possible meaning."""
    for prefix, scale in (_BINARY | _SI).items():
        rest = word.removeprefix(prefix).strip()
        if word.startswith(prefix) and rest not in ("", "s"):  # nobody means megaseconds by Ms
            return rest, scale
    return None


@lru_cache(maxsize=1024)
def _measures(unit: str) -> tuple[_Measure, ...]:
    """Return every meaning that a unit may have, the literal one first."""
    top, *divisors = (part.strip() for part in _PER.split(unit))
    tops = [(top, 1.0)]
    if not is_known_word(top) and (prefixed := without_prefix(top)):
        tops.append(prefixed)
    return tuple(_measure(word, divisors, scale) for word, scale in tops)


def _measure(top: str, divisors: list[str], scale: float) -> _Measure:
    if not divisors and top.lower() in _RATES_IN_ONE_WORD:
        top, *divisors = _RATES_IN_ONE_WORD[top.lower()].split("/")
    quantity, factor = _known(top) or (top, 1.0)
    per = []
    for divisor in divisors:
        kind, size = _known(divisor) or (divisor, 1.0)
        factor /= size
        per.append(kind)
    if "time" in per and len(per) > 1:  # images/s/GPU is a rate of images/GPU
        per.remove("time")
        return _Measure("/".join([quantity, *per]), "time", scale * factor)
    return _Measure(quantity, "/".join(per), scale * factor)


def _known(word: str) -> tuple[str, float] | None:
    # Case tells MB from Mb and ms from Ms, but means nothing in a spelled-out word.
    return _WORDS.get(word) or (_WORDS.get(word.lower()) if len(word) > 2 else None)
