"""Infers whether higher or lower is better, from a metric's unit or a well-known word in its name."""

import re
from functools import lru_cache

from pacegate_runner.formats import units
from pacegate_runner.protocol import Better

_LOWER = re.compile(
    "loss|wer|cer|perplexity|ppl|mse|rmse|mae|error|latency|time|runtime|duration|elapsed|ttft|tpot|itl"
    "|memory|mem|rss|allocs|allocations"
)
_HIGHER = re.compile(
    r"accuracy|acc|top\d+|f1|bleu|rouge(\d|l|lsum)?|auc|precision|recall|miou|coverage"
    "|throughput|goodput|bandwidth|speedup|ips|qps|fps"
)
# Words that qualify a metric without changing its direction: peak_memory_mb, latency_p99, loss/train.
_NEUTRAL = re.compile(
    r"mean|avg|average|median|min|max|peak|total|used|usage|allocated|score|train|val|valid|validation|test|eval"
    r"|p\d+|\d+|[num]?s|sec|seconds|[kmg]i?b|bytes"
)
# Words that can reverse a known one: free memory, time saved, accuracy drop.
_DOUBTFUL = re.compile("free|available|remaining|left|saved|savings?|reduction|drop|gain|neg|negative|std|stddev")
_RATE_IN_NAME = re.compile(r"(?:^|[^a-z])([a-z]++)(?:[_ -]per[_ -]|/)(?:s|sec|second)$")
_TIME_IN_NAME = re.compile(r"(?<!per)[_ .-](ns|us|ms|s|sec|seconds)$")


@lru_cache(maxsize=8192)
def direction(name: str, unit: str) -> Better | None:
    return direction_of_unit(unit or unit_in(name)) or _direction_of_name(name)


def direction_of_unit(unit: str) -> Better | None:
    if units.is_rate(unit):
        return "higher"
    is_cost_per_operation = unit == "allocs/op" or (unit.endswith("/op") and units.is_size(unit))
    return "lower" if units.is_time(unit) or is_cost_per_operation else None


def unit_in(name: str) -> str:
    """Return the unit in a name such as `images_per_sec` or `step_ms`, or ""."""
    if rate := _RATE_IN_NAME.search(name.lower()):
        counted = name[rate.start(1) : rate.end(1)]
        return f"{'B' if counted == 'bytes' else counted}/s"
    if time := _TIME_IN_NAME.search(name):
        return "s" if time[1].startswith("s") else time[1]
    return ""


def _direction_of_name(name: str) -> Better | None:
    """Use the name's last word that is not neutral, unless another word contradicts it."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).lower()
    words = re.findall(r"[a-z\d]+", re.sub(r"top[-_ ](?=\d)", "top", spaced))
    meanings = [_meaning(word) for word in words if not _NEUTRAL.fullmatch(word)]
    if not meanings or {"higher", "lower"} <= set(meanings) or any(map(_DOUBTFUL.fullmatch, words)):
        return None
    return meanings[-1]


def _meaning(word: str) -> Better | None:
    if _LOWER.fullmatch(word):
        return "lower"
    return "higher" if _HIGHER.fullmatch(word) else None
