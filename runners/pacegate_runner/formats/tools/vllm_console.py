"""The summaries that vLLM's and SGLang's benchmarks print. Each is read under the keys that their JSON has."""

import re
from collections.abc import Iterable
from typing import Any

from pacegate_runner.formats.entries import Entries
from pacegate_runner.formats.logs import Line, lines_with, sections
from pacegate_runner.formats.metric import UnreadableResult
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.formats.tools import vllm

_TITLE = re.compile(r"= (?:Serving|Offline Throughput) Benchmark Result =")
_KEYS = {
    "successful_requests": "completed",
    "failed_requests": "failed",
    "benchmark_duration": "duration",
    "traffic_request_rate": "request_rate",
    "request_rate_configured": "request_rate",
    "max_request_concurrency": "max_concurrency",
    "maximum_request_concurrency": "max_concurrency",
    "input_token_throughput": "input_throughput",
    "output_token_throughput": "output_throughput",
}
_UNIT = re.compile(r" \((s|req/s|tok/s|RPS)\)")
# Other data sets decide for themselves how many requests there are.
_COUNTED_DATA = re.compile(r"\bdataset_name='(?:random|random-ids|sharegpt|sonnet)'")
_PROMPTS = re.compile(r"\bnum_prompts=(\d{1,9})\b")
_THROUGHPUT = re.compile(
    r"Throughput: (?P<requests_per_second>\S++) requests/s, (?P<tokens_per_second>\S++) (?:total )?tokens/s"
    r"(?:, (?P<output_tokens_per_second>\S++) output tokens/s)?"
)
_LATENCY = re.compile(r"Avg latency: (?P<avg_latency>\S++) seconds")


def entries(log: str) -> Entries:
    previous = 0
    for run, (title, lines) in enumerate(sections(log, " Benchmark Result =")):
        if _TITLE.search(title.text):
            summary = _summary(title, lines) | {"run": run}
            sent = _requests_sent(log[previous : title.start])
            if sent and summary.get("completed", sent) < sent:
                summary["num_prompts"] = sent
            yield from vllm.entries(summary)
        previous = title.start
    for run, line in enumerate(lines_with(log, " requests/s, ", "Avg latency: ")):
        if found := _THROUGHPUT.match(line.text) or _LATENCY.match(line.text):
            figures = {key: value for key, value in found.groupdict().items() if is_number(value)}
            yield from vllm.entries(figures | {"run": run})


def _summary(title: Line, lines: Iterable[Line]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for line in lines:
        if line.text.strip() and not line.text.strip("= "):
            break
        label, _, value = (part.strip() for part in line.text.partition(":"))
        key = "_".join(re.findall(r"[a-z\d.]++", _UNIT.sub("", label).lower()))
        if key and is_number(value):
            summary[_KEYS.get(key, key)] = int(value) if value.isdigit() else number(value, line.place)
        elif key == "successful_requests" and "/" in value:
            summary["completed"], summary["num_prompts"] = (number(each, line.place) for each in value.split("/", 1))
    else:
        raise UnreadableResult(f"{title.place}: the summary has no end. Check that the tool finished writing it")
    if summary.get("duration") and "completed" in summary and summary.get("request_throughput", 1) < 1:
        summary["request_throughput"] = summary["completed"] / summary["duration"]  # two decimals are too few here
    return summary


def _requests_sent(before: str) -> int:
    """Return the number of requests, from the arguments that the tool prints as it starts, or 0."""
    arguments = [line.text for line in lines_with(before, "Namespace(")][-1:]
    counts = (_PROMPTS.search(each) for each in arguments if _COUNTED_DATA.search(each))
    return next((int(sent[1]) for sent in counts if sent), 0)
