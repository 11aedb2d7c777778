"""Formats numbers, durations and sizes for logs and comments, and parses sizes."""

import math
import re
from collections.abc import Sequence

_POWERS = "kmgt"


def figure(value: float) -> str:
    """Format a number with four significant digits, or more if its integer part has more."""
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 < magnitude < 15:
        return f"{value:.3e}"
    text = f"{value:,.{max(0, 3 - magnitude)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(fraction: float) -> str:
    return f"{abs(fraction) * 100:,.1f}".removesuffix(".0") + "%"


def signed(fraction: float) -> str:
    """Format a fraction as a signed percentage, with a Unicode minus and no percent sign."""
    return f"{fraction * 100:+,.1f}".replace("-", "−")


def span(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    units = {"d": days, "h": hours, "min": minutes, "s": rest}
    parts = [f"{count} {unit}" for unit, count in units.items() if count]
    return " ".join(parts[:2]) or "under 1 s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(text: str) -> int:
    """Parse `512M`, `8g` or `1.5 GiB` into bytes. Units are powers of 1,024, as in Docker and Slurm."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([kmgt])i?b?", text.strip().lower(), re.ASCII)
    if not match or float(match[1]) == 0:
        raise ValueError(f"expected a size such as 512M or 8G, found {text[:60]!r}")
    return math.ceil(float(match[1]) * (1 << 10 * (_POWERS.index(match[2]) + 1)))


def amount(count: int) -> str:
    power = min((count.bit_length() - 1) // 10, len(_POWERS))
    if power < 1:
        return counted(count, "byte")
    return f"{count / 1024**power:,.1f}".removesuffix(".0") + f" {_POWERS[power - 1].upper()}B"


def ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def first_of(names: Sequence[str], limit: int = 5) -> str:
    """List the first few names, and count the rest."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
