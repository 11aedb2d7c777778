"""tqdm's progress bars. A bar's closing frame shows its overall rate, and the frames before it a smoothed one."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pacegate_runner.formats import units
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.numerals import number

_RATE = re.compile(r"\[\d++:[\d:]++(?:<[\d:?]++)?, *+(\d[\d.]*+) ?([^\s/,\]\[]++)/ ?([^\s/,\]\[]++)[,\]]")
# What follows the description: a percentage and a bar, or a bare count where the total is unknown.
_PROGRESS = re.compile(r"(?<!\d)\d++%\||(?<!\S)\d\S*+(?: [^\s\d]++)? \Z")
_SCALED_COUNT = re.compile(r"\d[kMGT][/ ]")
# Descriptions often carry the epoch or the latest loss, which differ from run to run.
_CHANGING_WORDS = re.compile(
    r"(?<![\w.])-?\d++(?:\.\d++(?:e-?\d++)?|/\d++)|(?:(?<=epoch)|(?<=step))[ :=#]*+[\d/]++", re.I
)
# Descriptions of the bars that libraries show while preparing, before the benchmark's work.
_PREPARING = re.compile(
    r"(?:Loading|Downloading|Fetching|Resolving|Extracting|Uploading|Capturing|Compiling|Casting|Autotuning|Scanning"
    r"|Warm(?:ing)?[ -]?up|Generating \w++ split|Running tokenizer|Adding requests|Writing model shards)\b"
    r"|(?:Map|Filter)(?: num_proc.*+)?$|\S+\.(?:safetensors|bin|json|parquet|pth?|gguf|model|txt)$",
    re.IGNORECASE,
)
_STEP = re.compile(r"\b(?:step|iter|iteration|epoch|batch)[ :=#\['\"]++(\d++)[^\n]{0,200}?\d\.\d[^\n]*+", re.IGNORECASE)
_FIGURE = re.compile(r"\d ?+([a-zA-Zµμ][\w/]{0,30}+)|\b([a-zA-Z]{1,20}+/[a-z]{1,10}+)[:=]")
_BARS_OF_ONE_NAME = 8


class _Frame(NamedTuple):
    description: str
    total: str
    rate: float
    unit: str
    is_full: bool
    is_brief: bool  # the bar has run for under a second
    end: int


def entries(log: str) -> Entries:
    bars: dict[str, list[_Frame]] = defaultdict(list)
    last = None
    for last in _frames(log):
        alike = bars[_name(last.description)]
        alike[:] = [*(each for each in alike[-_BARS_OF_ONE_NAME:] if _is_another_bar(each, last)), last]
    after = log[last.end :] if last else ""
    logs_steps = len(set(_STEP.findall(after))) > 1
    states_speed = any(units.is_speed(each[1] or each[2]) for each in _FIGURE.finditer(after))
    for name, alike in bars.items():
        for bar in reversed(alike):
            is_secondary = logs_steps or (bar.is_brief and states_speed) or bool(_PREPARING.match(name))
            yield Sample(name, bar.rate, bar.unit, "higher", secondary=is_secondary, origin=bar.total)


def _is_another_bar(earlier: _Frame, later: _Frame) -> bool:
    """Whether two frames with the same description are different bars, by their totals. Epochs count as one bar."""
    return earlier.is_full and earlier.description == later.description and earlier.total != later.total


def _frames(log: str) -> Iterator[_Frame]:
    for line in lines_with(log, "/s]", "/s,", "s/"):
        if not (rate := _RATE.search(line.text)) or "s" not in (rate[2], rate[3]):
            continue
        head = line.text[: rate.start()]
        if not (progress := _PROGRESS.search(head)):
            continue
        value, counted = number(rate[1], line.place), rate[2]
        if counted == "s":  # below one a second, the display flips to s/it
            value, counted = 1 / value if value else math.inf, rate[3]
        elif scaled := _scaled(rate[1], counted, head[progress.start() :]):
            value, counted = value * scaled[1], scaled[0]
        total = head.rpartition("/")[2].strip() if "%|" in progress[0] else ""
        is_brief, end = rate[0].startswith("[00:00"), line.start + len(line.text)
        description, is_full = head[: progress.start()].strip(), progress[0] == "100%|"
        yield _Frame(description, total, value, f"{counted}/s", is_full, is_brief, end)


def _scaled(digits: str, counted: str, count: str) -> tuple[str, float] | None:
    """Split off an SI prefix, telling the k of `12.6kimg/s` from that of `48.75keys/s`."""
    prefixed = units.without_prefix(counted)
    if prefixed is None or len(digits.replace(".", "")) != 3:
        return None
    return prefixed if units.is_known_word(prefixed[0]) or _SCALED_COUNT.search(count) else None


def _name(description: str) -> str:
    words = (word.strip(":=,|[]()") for word in _CHANGING_WORDS.sub("", description).split())
    return " ".join(filter(None, words)) or "progress"
