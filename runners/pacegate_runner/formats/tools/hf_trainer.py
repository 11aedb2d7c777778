"""Hugging Face Trainer: its *_results.json files, trainer_state.json, and the dicts that it prints."""

import re
from typing import Any

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.numerals import is_number, number

_NOT_PERFORMANCE = re.compile(r"epoch|step|total_flos|learning_rate|grad_norm|.*_samples")
_SECONDARY = re.compile(r".*_preparation_time|.*_delta")
_PRINTED_ITEM = re.compile(r"'([\w/.@ -]++)': (?:'|(?:np\.\w++|tensor)\()?([\w.+-]++)")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and ("log_history" in document or _is_summary(document))


def entries(document: Any) -> Entries:
    for row in document.get("log_history", [document]):
        yield from _samples(row)


def printed_entries(log: str) -> Entries:
    for line in lines_with(log, "_samples_per_second': "):
        row = dict(_PRINTED_ITEM.findall(line.text))
        if _is_summary(row):
            yield from _samples(row)


def _is_summary(row: dict[str, Any]) -> bool:
    return any(key in ("train_runtime", "eval_runtime") or key.endswith("_samples_per_second") for key in row)


def _samples(row: Any) -> Entries:
    for key, value in row.items():
        if (value is None or is_number(value)) and not _NOT_PERFORMANCE.fullmatch(key):
            unit = "s" if key.endswith("_runtime") else unit_in(key)
            figure, extra = number(value, key), bool(_SECONDARY.fullmatch(key))
            yield Sample(key, figure, unit, direction(key, unit), supersedes=True, incidental=True, secondary=extra)
