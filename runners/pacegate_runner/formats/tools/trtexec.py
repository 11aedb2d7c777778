"""The performance summary of TensorRT's trtexec."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

from pacegate_runner.formats.entries import Entries, Failed, Sample, secondary
from pacegate_runner.formats.logs import Line, lines_with
from pacegate_runner.formats.numerals import number

_SUMMARY = "=== Performance summary ==="
_STATE = re.compile(r"&&&& (RUNNING|FAILED) TensorRT\S{0,8}\.trtexec")
_MODEL = re.compile(r"--(?:onnx|loadEngine)=(\S++)")
_THROUGHPUT = re.compile(r"\] Throughput: (\S++) qps")
_TIMES = re.compile(r"\] ([\w -]{1,40}): min = ")
_STATISTIC = re.compile(r"(?:(mean|median)|percentile\(([\d.]++)%\)) = (\S++) ms")
_RESULTS = ("latency", "gpu_compute_time")


def entries(log: str) -> Entries:
    command, model, summaries, has_summary = "", "", 0, False
    for line in lines_with(log, "&&&& ", _SUMMARY, "] Throughput: ", ": min = "):
        if state := _STATE.search(line.text):
            command, has_summary = line.text[state.end() :], False
            model = PureWindowsPath(path[1]).name if (path := _MODEL.search(command)) else ""
            if state[1] == "FAILED":
                yield Failed(model or "trtexec", "trtexec failed")
        elif _SUMMARY in line.text:
            summaries, has_summary = summaries + 1, True
        elif has_summary:
            for each in _samples(line):
                yield replace(each, name=":".join(filter(None, (model, each.name))), origin=command or summaries)


def _samples(line: Line) -> list[Sample]:
    if throughput := _THROUGHPUT.search(line.text):
        return [Sample("throughput", number(throughput[1], line.place), "qps", "higher")]
    if not (times := _TIMES.search(line.text)):
        return []
    key, samples = re.sub("[ -]", "_", times[1].lower()), []
    for statistic, percentile, written in _STATISTIC.findall(line.text):
        name = key if statistic == "median" else f"{key}_{statistic or 'p' + percentile}"
        value = number(written, line.place)
        samples.append(Sample(name, value, "ms", "lower") if name in _RESULTS else secondary(name, value, name, "ms"))
    return samples
