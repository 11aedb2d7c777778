"""Formats a metric's name, values and change for people."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import zip_longest

from pacegate_bot.messages.markdown import plain
from pacegate_runner.figures import figure, percent, signed
from pacegate_runner.formats.units import convert, is_speed
from pacegate_runner.protocol import MetricResult

_AS_A_FACTOR = 1.95  # from here on, a rate's percentage and a time's differ widely, so show a factor
_LADDERS = (("ns", "µs", "ms", "s"), ("B", "kB", "MB", "GB", "TB"), ("KiB", "MiB", "GiB", "TiB"))
_PREFIXES = {"T": 1e12, "G": 1e9, "M": 1e6}
_SHORT_NAME, _LONGEST_NAME = 60, 110


@dataclass(frozen=True)
class Scale:
    """The unit in which all of one metric's values are shown."""

    unit: str
    factor: float = 1
    prefix: str = ""

    def number(self, value: float) -> str:
        return figure(value * self.factor if math.isfinite(value * self.factor) else value) + self.prefix


def scale_of(metric: MetricResult) -> Scale:
    """Choose a readable unit, such as µs for 1.23e-05 s. A metric with a threshold keeps the config's unit."""
    value, (top, slash, per) = abs(metric.head), metric.unit.partition("/")
    if metric.threshold or value == 0 or 0.1 <= value < 10_000:
        return Scale(metric.unit)
    ladders = [ladder for ladder in _LADDERS if convert(1, top, ladder[0])]
    for ladder in ladders[-1:] if "i" in top else ladders[:1]:
        scales = [Scale(unit + slash + per, convert(1, top, unit) or 1) for unit in ladder]
        return next((each for each in reversed(scales) if value * each.factor >= 1), scales[0])
    large = (Scale(metric.unit, 1 / size, prefix) for prefix, size in _PREFIXES.items() if value >= size)
    return next(large, Scale(metric.unit))


def amount(value: float, metric: MetricResult) -> str:
    """Format a value with its unit, in Markdown."""
    scale = scale_of(metric)
    return f"{scale.number(value)} {plain(scale.unit, 30)}".strip()


def worse(metric: MetricResult) -> str:
    return "slower" if is_speed(metric.unit) else "worse"


def better(metric: MetricResult) -> str:
    return "faster" if is_speed(metric.unit) else "better"


def slowness(metric: MetricResult, change: float) -> float:
    """Convert a change to a factor that is the same for a rate and a time: 2 if the head takes twice as long."""
    if metric.better == "lower":
        return max(1 + change, 0)
    return 1 / (1 + change) if change > -1 else math.inf


def size(metric: MetricResult, change: float | None) -> str:
    """Format a change as `4%` or `8×`, to go before "slower" or "faster"."""
    if change is None:
        return "measurably"
    factor = _factor(metric, change)
    return f"{factor(change)}×" if factor else percent(change)


def how_much_worse(metric: MetricResult) -> str:
    """Describe a failed metric's change. One that fails because of an earlier build may not look worse now."""
    if metric.comparison and metric.comparison.stands:
        return f"{worse(metric)} in an earlier build"
    return f"{size(metric, metric.change)} {worse(metric)}"


def change_with_interval(metric: MetricResult) -> str:
    if (comparison := metric.comparison) is None:
        return "not compared"
    if (change := comparison.change) is None:
        return "up from 0" if comparison.base == 0 else "too large to show"
    ends = [] if comparison.low is None or comparison.high is None else [comparison.low, comparison.high]
    if factor := _factor(metric, change):
        is_loss = metric.loss(change) > 0
        estimate = f"{factor(change)}× {worse(metric) if is_loss else better(metric)}"
        shown = [factor(end) for end in (ends if change > 0 else reversed(ends))]
    else:
        estimate, shown = f"{signed(change)}%", [signed(end) if end else "0" for end in ends]
    return f"{estimate} ({shown[0]} to {shown[1]})" if len(set(shown)) == 2 else estimate


def _factor(metric: MetricResult, change: float) -> Callable[[float], str] | None:
    """Return a formatter that writes changes as factors, or None unless this is a large change of speed."""

    def ratio(of: float) -> float:
        return 1 + of if change > 0 else 1 / (1 + of) if of > -1 else math.inf

    if not is_speed(metric.unit) or not _AS_A_FACTOR <= ratio(change) < math.inf:
        return None
    return lambda of: f"{ratio(of):,.1f}".removesuffix(".0")


def short_names(names: Collection[str]) -> dict[str, str]:
    """Shorten long names by dropping their file, then their middle, but never the part that tells two apart."""
    bare = {name: name.partition("::")[2] or name if len(name) > _SHORT_NAME else name for name in names}
    alike = defaultdict(list)
    for name in names:
        alike[_cut(bare[name], len(bare[name]))].append(name)
    shortened: dict[str, str] = {}
    for short, group in alike.items():
        shared = next((at for at, letters in enumerate(zip_longest(*group)) if len(set(letters)) > 1), 0)
        shortened |= {name: short if len(group) == 1 else _cut(name, shared + _LONGEST_NAME // 2) for name in group}
    uses = Counter(shortened.values())
    return {name: short if uses[short] == 1 else name for name, short in shortened.items()}


def _cut(name: str, end: int) -> str:
    """Keep the name's beginning and the part just before `end`."""
    if len(name) <= _LONGEST_NAME:
        return name
    end, beginning = max(min(end, len(name)), _LONGEST_NAME), _LONGEST_NAME // 3
    start = end - _LONGEST_NAME + beginning
    return name[:beginning] + "…" * (start > beginning) + name[start:end] + "…" * (end < len(name))
