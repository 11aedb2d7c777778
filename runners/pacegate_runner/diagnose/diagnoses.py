"""Turns what was observed into a result's diagnoses, and the traces that go with them."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pacegate_runner.diagnose import slowdown, trace_files
from pacegate_runner.diagnose.causes import Times, find_causes
from pacegate_runner.diagnose.flame import flame_stacks
from pacegate_runner.diagnose.lines import Lines
from pacegate_runner.diagnose.observations import CountedStep, Profile
from pacegate_runner.diagnose.observer import Observer
from pacegate_runner.diagnose.operators import grown_operators
from pacegate_runner.protocol import JobResult, MetricResult
from pacegate_runner.protocol.diagnosis import DIAGNOSES_LIMIT, Diagnosis

_TRACES_FOLDER = "pacegate-traces"
_STACKS_ROOM = 300_000  # characters for all diagnoses, since a proxy may refuse a report of over 1 MB

Steps = tuple[CountedStep, CountedStep]
Profiles = tuple[Profile, Profile]


class Diagnoses:
    def __init__(self, observer: Observer, hide: Callable[[str], str]) -> None:
        self._observer, self._lines, self._hide = observer, Lines(observer.change), hide
        self.traces: dict[str, bytes] = {}  # by the name of the artifact

    def add_to(self, result: JobResult, slower: Sequence[MetricResult]) -> JobResult:
        """`slower` has the metrics that failed, the worst first. A whole run's profile explains the first."""
        observer = self._observer
        loops = {metric: loop for metric, loop in observer.loop_of.items() if loop}
        counted = {metric: observer.counted[loop] for metric, loop in loops.items() if loop in observer.counted}
        profiles = {metric: observer.profiles[loop] for metric, loop in loops.items() if loop in observer.profiles}
        if None in observer.profiles:
            profiles[slower[0].name] = observer.profiles[None]
        explained = [each for each in slower if each.name in profiles or each.name in counted]
        others = [each for each in result.metrics if each.name in counted and each not in explained]
        others.sort(key=lambda each: not _counts_differ(counted[each.name]))
        chosen = [*explained, *others][:DIAGNOSES_LIMIT]
        room = _STACKS_ROOM // max(len(chosen), 1)
        diagnoses = tuple(
            self._diagnosis(each, counted.get(each.name), profiles.get(each.name), room) for each in chosen
        )
        worst = next((counted[each.name] for each in slower if each.name in counted), None)
        profile = grown_operators(worst[0].traced, worst[1].traced) if worst else ()
        return result.model_copy(update={"diagnoses": diagnoses, "profile": profile})

    def _diagnosis(self, metric: MetricResult, steps: Steps | None, profiles: Profiles | None, room: int) -> Diagnosis:
        fields: dict[str, Any] = {"per": "step" if self._observer.loop_of.get(metric.name) else "run"}
        if steps:
            fields |= {"base": steps[0].counts, "head": steps[1].counts}
        times: Times | None = None
        if metric.slower:
            extra = slowdown.extra_time(metric)
            if steps:
                fields["slower_on"] = slowdown.slower_on(*steps, profiles[0] if profiles else None, extra)
            if steps and fields["slower_on"] == "device":
                times = slowdown.device_times(*steps)
            elif profiles:
                times = slowdown.host_times(*profiles, steps, extra)
        if metric.slower or (steps and _counts_differ(steps)):
            traced = [step.traced.device_work or step.traced.operators for step in steps or ()]
            before, after = (times.base, times.head) if times else traced
            fields["causes"] = find_causes(self._lines, steps, times)
            fields["stacks"] = flame_stacks(before, after, self._lines, room)
            fields["base_trace"], fields["head_trace"] = self._keep_traces(metric.name, steps, profiles)
        return Diagnosis(metric=self._hide(metric.name), **fields)

    def _keep_traces(self, metric: str, steps: Steps | None, profiles: Profiles | None) -> list[str]:
        if steps:
            contents = [trace_files.of_step(step, self._hide) for step in steps]
        else:
            contents = [trace_files.of_profile(profile, self._hide) for profile in profiles or ()]
        words = re.sub(r"[^A-Za-z0-9_]+", "-", self._hide(metric))[-60:].strip("-")
        stem = f"{_TRACES_FOLDER}/{len(self.traces) // 2 + 1}-{words}"
        names = [f"{stem}-{side}.json.gz" for side in ("base", "head")]
        self.traces |= dict(zip(names, contents, strict=True))
        return names


def _counts_differ(steps: Steps) -> bool:
    before, after = (step.counts.model_dump(exclude={"device_seconds"}) for step in steps)
    return before != after
