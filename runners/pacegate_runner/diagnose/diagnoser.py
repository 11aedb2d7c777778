"""Explains a finished comparison. It runs one more pair, which is not judged, for whatever is still to be observed."""

import re
from collections.abc import Callable, Mapping, Sequence

from pacegate_runner.diagnose.diagnoses import Diagnoses
from pacegate_runner.diagnose.observer import Observer
from pacegate_runner.protocol import Benchmark, JobResult, MetricResult
from pacegate_runner.protocol.diagnosis import DIAGNOSES_LIMIT
from pacegate_runner.workspace.process import JobProblem

_PYTHON_COMMAND = re.compile(r"python|\.py\b|\b(pytest|asv|torchrun|accelerate|uv|tox|nox)\b")


class Diagnoser:
    def __init__(self, benchmark: Benchmark, observer: Observer, hide: Callable[[str], str]) -> None:
        self._observer = observer
        self._may_be_python = bool(observer.change.from_base or _PYTHON_COMMAND.search(benchmark.command))
        self._diagnoses = Diagnoses(observer, hide)

    @property
    def traces(self) -> Mapping[str, bytes]:
        return self._diagnoses.traces

    def explain(self, result: JobResult, run_pair: Callable[[Sequence[str]], None]) -> JobResult:
        """Return the result with its diagnoses. If some cannot be made it has a note, and the same verdict.

        `run_pair` runs the pair, given the names of the metrics to profile.
        """
        observer, notes = self._observer, []
        slower = sorted(filter(self._is_explicable, result.metrics), key=lambda each: -each.loss(each.change or 0))
        in_loops = {each.name: loop for each in slower if (loop := observer.loop_of.get(each.name))}
        profiled = list(in_loops)[:DIAGNOSES_LIMIT] or [each.name for each in slower[:1]]
        if not observer.change.files:  # no line could be named
            profiled = []
        if profiled or observer.uncounted:
            sampled = {in_loops[name] for name in profiled if name in in_loops}
            try:
                with observer.in_own_pair(sampled, samples_whole_run=bool(profiled) and not sampled):
                    run_pair(profiled)
            except JobProblem as problem:
                notes.append(
                    f"The run that {'profiles the slowdown' if slower else 'counts a step'} failed: {problem}."
                )
        if observer.uncounted and not notes:
            notes.append(f"No step of {', '.join(observer.uncounted[:5])} could be counted on both sides.")
        try:
            result = self._diagnoses.add_to(result, slower)
        except (ArithmeticError, ValueError):
            notes.append("The benchmark's counts and profile hold impossible values, so they are left out.")
        return result.model_copy(update={"notes": (*result.notes, *notes)})

    def _is_explicable(self, metric: MetricResult) -> bool:
        is_python = self._may_be_python or bool(self._observer.loop_of.get(metric.name))
        return metric.slower and is_python and metric.name in self._observer.loop_of
