"""Hugging Face Trainer: its *_results.json files, trainer_state.json, and the dicts that it prints."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Sample
from pacegate_runner.formats.logs import lines_with
from pacegate_runner.formats.numerals import is_number, number

CALLBACK_NOTICE = "pacegate_bench is timing this Trainer"
_WHOLE_RUN = re.compile(r"(?:.*:)?(?:train_(?:runtime|\w+_per_second)|(?:train_)?loss)")
_NOT_PERFORMANCE = re.compile(r"epoch|step|total_flos|learning_rate|grad_norm|.*_samples")
_SECONDARY = re.compile(r".*_preparation_time|.*_delta")
_PRINTED_ITEM = re.compile(r"'([\w/.@ -]++)': (?:'|(?:np\.\w++|tensor)\()?([\w.+-]++)")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and ("log_history" in document or _is_summary(document))


def entries(document: Any) -> Entries:
    for row in document.get("log_history", [document]):
        yield from _samples(row)


def printed_entries(log: str) -> Entries:
    has_callback = CALLBACK_NOTICE in log
    for line in lines_with(log, "_samples_per_second': "):
        row = dict(_PRINTED_ITEM.findall(line.text))
        if _is_summary(row):
            for sample in _samples(row):
                # An evaluation is still valid, but it follows a number of steps that differs from pair to pair.
                if not (has_callback and is_about_whole_run(sample.name)):
                    yield replace(sample, secondary=True) if has_callback else sample


def is_about_whole_run(name: str) -> bool:
    """Whether pacegate_bench's callback spoils this figure, by pausing the training and by ending it early."""
    return bool(_WHOLE_RUN.fullmatch(name))


def _is_summary(row: dict[str, Any]) -> bool:
    return any(key in ("train_runtime", "eval_runtime") or key.endswith("_samples_per_second") for key in row)


def _samples(row: Any) -> Iterator[Sample]:
    for key, value in row.items():
        if (value is None or is_number(value)) and not _NOT_PERFORMANCE.fullmatch(key):
            unit = "s" if key.endswith("_runtime") else unit_in(key)
            figure, extra = number(value, key), bool(_SECONDARY.fullmatch(key))
            yield Sample(key, figure, unit, direction(key, unit), supersedes=True, incidental=True, secondary=extra)
