"""The JSON of vLLM's serving, latency and throughput benchmarks."""

import re
from pathlib import PurePosixPath
from typing import Any

from runners.formats.directions import direction_of_unit
from runners.formats.entries import Entries, Failed, Sample
from runners.formats.numerals import number

_UNITS = {
    "duration": "s",
    "request_throughput": "req/s",
    "request_goodput": "req/s",
    "output_throughput": "tok/s",
    "total_token_throughput": "tok/s",
    "avg_latency": "s",
    "elapsed_time": "s",
    "requests_per_second": "req/s",
    "tokens_per_second": "tok/s",
}
_LATENCY = re.compile(r"(?:mean|median|p[\d.]+)_(?:ttft|tpot|itl|e2el)_ms")
_WORKLOAD = ("request_rate", "max_concurrency", "input_len", "output_len", "random_input_len", "random_output_len")


def recognises(document: Any) -> bool:
    match document:
        case (
            {"request_throughput": _, "output_throughput": _}
            | {"avg_latency": _, "latencies": _}
            | {"requests_per_second": _, "tokens_per_second": _}
        ):
            return True
    return False


def entries(document: Any) -> Entries:
    workload = _workload(document)
    completed, sent = document.get("completed"), document.get("num_prompts")
    if completed is not None and sent is not None and number(completed, "completed") < number(sent, "num_prompts"):
        yield Failed(workload or "requests", f"only {completed} of {sent} requests completed")
        return
    for written, value in document.items():
        key = written.rstrip(":")  # one version wrote "request_goodput:"
        unit = "ms" if _LATENCY.fullmatch(key) else _UNITS.get(key)
        if unit and not (key == "request_goodput" and value is None):  # null unless goodput was asked for
            yield Sample(f"{workload}:{key}" if workload else key, number(value, key), unit, direction_of_unit(unit))


def _workload(document: Any) -> str:
    """Figures are comparable only for one model under one load."""
    model = document.get("model_id") or ""
    if model.startswith("/"):
        model = PurePosixPath(model).name
    settings = ",".join(f"{key}={document[key]}" for key in _WORKLOAD if document.get(key) is not None)
    return f"{model}[{settings}]" if settings else model
