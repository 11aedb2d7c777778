"""The JSON of vLLM's and SGLang's serving, latency and throughput benchmarks."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from pacegate_runner.formats.directions import direction_of_unit
from pacegate_runner.formats.entries import Entries, Failed, Sample, secondary
from pacegate_runner.formats.numerals import is_number, number

NAME = "vLLM or SGLang"

_UNITS = {
    "duration": "s",
    "request_throughput": "req/s",
    "request_goodput": "req/s",
    "input_throughput": "tok/s",
    "output_throughput": "tok/s",
    "total_throughput": "tok/s",
    "total_token_throughput": "tok/s",
    "avg_latency": "s",
    "total_latency": "s",
    "elapsed_time": "s",
    "requests_per_second": "req/s",
    "tokens_per_second": "tok/s",
    "output_tokens_per_second": "tok/s",
}
_LATENCY = re.compile(r"(?:mean|median|p[\d.]+)_\w+_ms")
_WORKLOAD = ("request_rate", "max_concurrency", "input_len", "output_len", "random_input_len", "random_output_len")
_COUNTS = ("completed", "successful_requests", "failed", "num_prompts", "num_requests")
_OTHER_SETTINGS = ("backend", "dataset_name", "num_prompts", "burstiness", "random_range_ratio", "label", "tag", "run")


def recognises(document: Any) -> bool:
    match document:
        case (
            {"request_throughput": _, "output_throughput": _}
            | {"request_throughput": _, "total_token_throughput": _}
            | {"avg_latency": _, "latencies": _}
            | {"requests_per_second": _, "tokens_per_second": _}
        ):
            return True
    return False


def entries(document: Any) -> Entries:
    workload = _workload(document)
    if loss := _lost_requests(document):
        yield Failed(workload or "requests", loss)
        return
    origin = str([document.get(key) for key in _OTHER_SETTINGS])
    for written, value in document.items():
        key = written.rstrip(":")  # one version wrote "request_goodput:"
        name = f"{workload}:{key}" if workload else key
        unit = "ms" if _LATENCY.fullmatch(key) else _UNITS.get(key)
        if unit and not (key == "request_goodput" and value is None):  # null unless goodput was asked for
            yield Sample(name, number(value, key), unit, direction_of_unit(unit), origin=origin)
        elif key not in (*_WORKLOAD, *_COUNTS, *_OTHER_SETTINGS) and not isinstance(value, str) and is_number(value):
            yield replace(secondary(name, number(value, key), key), origin=origin)


def _lost_requests(document: Any) -> str:
    """Describe any lost requests. They fail the run, since dropping requests makes a server look faster."""
    failed = max(number(document.get("failed") or 0, "failed"), sum(map(bool, document.get("errors") or ())))
    if document.get("completed") is None:
        return f"{failed:.0f} requests failed" if failed else ""
    completed = number(document["completed"], "completed")
    sent = max(completed + failed, number(document.get("num_prompts") or 0, "num_prompts"))
    if completed < sent:
        return f"only {completed:.0f} of {sent:.0f} requests completed"
    return "" if completed else "no request completed"


def _workload(document: Any) -> str:
    """Name the model and its load, since figures are comparable only when both match.

    If the document does not say how many requests were sent, the number that completed is part of the load.
    """
    model = document.get("model_id") or ""
    if model.startswith("/"):
        model = PurePosixPath(model).name
    is_counted = any(document.get(key) is not None for key in ("num_prompts", "failed", "errors"))
    keys = _WORKLOAD if is_counted else (*_WORKLOAD, "completed", "successful_requests")
    settings = ",".join(f"{key}={document[key]}" for key in keys if document.get(key) is not None)
    return f"{model}[{settings}]" if settings else model
