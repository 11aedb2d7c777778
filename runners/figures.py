"""Numbers as people read them, the same in logs and in comments."""

import math


def figure(value: float) -> str:
    """Four significant digits, more where the whole part needs them."""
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
    """A change in percentage points, with a true minus sign."""
    return f"{fraction * 100:+,.1f}".replace("-", "−")


def span(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [
        f"{amount} {unit}" for amount, unit in ((days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")) if amount
    ]
    return " ".join(parts[:2]) or "under 1 s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
