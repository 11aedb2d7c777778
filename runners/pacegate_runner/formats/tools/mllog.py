"""MLPerf's :::MLLOG lines, from training and from inference."""

import re
from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from typing import Any

from pacegate_runner.formats.directions import direction, unit_in
from pacegate_runner.formats.entries import Entries, Failed, Sample, secondary
from pacegate_runner.formats.logs import records_after
from pacegate_runner.formats.numerals import is_number, number
from pacegate_runner.protocol import Better

# `eval_accuracy` is whatever the task aims at, which for some tasks is an error rate or a loss.
_TASKS_SCORED_BY_A_FRACTION = re.compile("resnet|ssd|retinanet|maskrcnn|bert|dlrm|unet3d|minigo|ncf|gnn|rgat")
_TASKS_SCORED_BY_AN_ERROR = re.compile("rnnt|gpt|llama|flux")
_INFERENCE_RESULT = re.compile(r"result_(?!scheduled).*(?:_per_sec|_per_second|_ns)|result_qps_with.*")

Events = dict[str, list[Any]]


def entries(log: str) -> Entries:
    events: Events = defaultdict(list)
    for _, event in records_after(log, ":::MLLOG"):
        events[event["key"]].append(event)
    yield from _time_to_train(events)
    yield from _tracked(events)
    yield from _accuracy(events)
    yield from _inference(events)


def _time_to_train(events: Events) -> Entries:
    starts, stops = events["run_start"], events["run_stop"]
    if not starts:
        return
    statuses = [(stop.get("metadata") or {}).get("status") for stop in stops] or ["unfinished"]
    if faults := [status for status in statuses if status != "success"]:
        yield Failed("time_to_train", f"the run's status is {faults[0] or 'not given'}")
    else:
        moments = [(number(each["time_ms"], "run_start"), False) for each in starts]
        moments += [(number(each["time_ms"], "run_stop"), True) for each in stops]
        # Every rank may log both, and a run lasts from its first start to its last stop.
        spans = [[time for time, _ in span] for _, span in groupby(sorted(moments), key=itemgetter(1))]
        if len(spans) % 2 or min(moments)[1]:
            yield Failed("time_to_train", "a run's start or stop is missing")
        for began, ended in zip(spans[::2], spans[1::2], strict=False):
            yield Sample("time_to_train", ended[-1] - began[0], "ms", "lower")


def _tracked(events: Events) -> Entries:
    rows = [each["value"] for each in events["tracked_stats"] if isinstance(each["value"], dict)]
    for row in rows + [{"throughput": each["value"]} for each in events["throughput"]]:
        for key, value in row.items():
            if is_number(value):
                unit = "samples/s" if key == "throughput" else unit_in(key)
                yield Sample(key, number(value, key), unit, direction(key, unit), incidental=True)


def _accuracy(events: Events) -> Entries:
    if not events["eval_accuracy"]:
        return
    task = "".join(str(each["value"]) for each in events["submission_benchmark"][-1:])
    last = events["eval_accuracy"][-1]["value"]
    parts = {f"eval_accuracy:{key}": last[key] for key in last} if isinstance(last, dict) else {"eval_accuracy": last}
    for name, value in parts.items():
        if isinstance(value, list):
            for place, each in enumerate(value):
                if is_number(each):
                    yield secondary(f"{name}:{place}", number(each, name), "")
        elif _TASKS_SCORED_BY_A_FRACTION.match(task):
            yield Sample(name, number(value, name), "fraction", "higher")
        else:
            better: Better | None = "lower" if _TASKS_SCORED_BY_AN_ERROR.match(task) else None
            yield Sample(name, number(value, name), "", better, incidental=True)


def _inference(events: Events) -> Entries:
    results = {key: found for key, found in events.items() if _INFERENCE_RESULT.fullmatch(key)}
    if not results and not events["result_validity"]:
        return
    verdicts = [each["value"] for each in events["result_validity"]] or ["not given"]
    if faults := [verdict for verdict in verdicts if verdict != "VALID"]:
        yield Failed("result_validity", f"LoadGen's verdict is {faults[0]}")
        return
    for key, found in results.items():
        unit = unit_in(key) or "queries/s"
        for event in found:
            yield Sample(key, number(event["value"], key), unit, direction(key, unit))
