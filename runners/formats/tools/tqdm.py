"""tqdm's progress bars. A bar's closing frame shows its overall rate, and the frames before it a smoothed one."""

import math
import re

from runners.formats import units
from runners.formats.entries import Entries, Sample
from runners.formats.logs import lines_with
from runners.formats.numerals import number

_RATE = re.compile(r"\[\d++:[\d:]++(?:<[\d:?]++)?, *+(\d[\d.]*+) ?([^\s/,\]\[]++)/ ?([^\s/,\]\[]++)[,\]]")
# What follows the description: a percentage and a bar, or a bare count where the total is unknown.
_PROGRESS = re.compile(r"(?<!\d)\d++%\||(?<!\S)\d\S*+(?: [^\s\d]++)? \Z")
_SCALED_COUNT = re.compile(r"\d[kMGT][/ ]")
# Descriptions often carry the epoch or the latest loss, which differ from run to run.
_CHANGING_WORDS = re.compile(
    r"(?<![\w.])-?\d++(?:\.\d++(?:e-?\d++)?|/\d++)|(?:(?<=epoch)|(?<=step))[ :=#]*+[\d/]++", re.I
)


def entries(log: str) -> Entries:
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
        yield Sample(_name(head[: progress.start()]), value, f"{counted}/s", "higher", supersedes=True)


def _scaled(digits: str, counted: str, count: str) -> tuple[str, float] | None:
    """Tells the k of `12.6kimg/s` from that of `48.75keys/s`."""
    prefixed = units.without_prefix(counted)
    if prefixed is None or len(digits.replace(".", "")) != 3:
        return None
    return prefixed if units.is_known_word(prefixed[0]) or _SCALED_COUNT.search(count) else None


def _name(description: str) -> str:
    words = (word.strip(":=,|[]()") for word in _CHANGING_WORDS.sub("", description).split())
    return " ".join(filter(None, words)) or "progress"
