"""The config keys of a benchmark job: its command, metrics, tolerances and thresholds."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import CheckoutPaths, Duration, Globs, Number, Percentage, Text, number, patterns_of
from pacegate_bot.settings.yaml_loader import Place
from pacegate_runner.devices import ANY_DEVICE
from pacegate_runner.protocol import DEFAULT_TOLERANCE, Benchmark, Better, Limits, Pattern

IfBaseMisses = Literal["fail", "warn"]


def _by_device(value: Any) -> Any:
    if not isinstance(value, dict):
        return {ANY_DEVICE: number(value)}
    # In {H100: 3,600} the comma ends the value, which would silently make the threshold 3.
    if stray := next((key for key in value if key.replace(".", "").isdigit() and value[key] is None), None):
        raise ValueError(f"the comma before {stray} splits a number; write it without separators")
    return value


def _with_a_group(expression: str, info: ValidationInfo) -> str:
    if not patterns_of(info).compiled(expression).groups:
        raise ValueError(r"put the number in parentheses, as in 'speed: ([\d.]+)'")
    return expression


def _is_off(written: Any) -> bool:
    return str(written).lower() in ("false", "no", "off", "0", "n", "f")


class MetricConfig(Section):
    threshold: Annotated[dict[str, Number], BeforeValidator(_by_device)] = {}
    tolerance: Percentage | None = None
    if_base_misses: IfBaseMisses | None = None
    better: Better | None = None
    unit: Text | None = None
    pattern: Annotated[str, AfterValidator(_with_a_group)] | None = None
    take: Literal["last", "median"] = "last"
    skip: int = Field(default=0, ge=0)
    was: Text | None = None
    gate: bool = True

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        for key in given.keys() & {"take", "skip"} if "pattern" not in given else ():
            yield (key,), "this has no effect without 'pattern'"
        for key in given.keys() & {"threshold", "tolerance"} if _is_off(given.get("gate")) else ():
            yield (key,), "a metric with 'gate: false' is never judged, so remove one of the two"


class BenchmarkConfig(Section):
    benchmark: Text | None = None
    metrics: dict[str, MetricConfig] = {}
    tolerance: Percentage = DEFAULT_TOLERANCE
    if_base_misses: IfBaseMisses = "fail"
    better: Better | None = None
    budget: Duration = timedelta(minutes=5)
    compare: bool = True
    results: CheckoutPaths = ()
    wall_time: bool = False
    harness: Globs = ()

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        metrics = given["metrics"].values() if isinstance(given.get("metrics"), dict) else ()
        has_threshold = any(isinstance(metric, dict) and metric.get("threshold") for metric in metrics)
        if _is_off(given.get("compare")) and not has_threshold:
            yield ("compare",), "without a comparison only thresholds can fail the job, so give a metric one"

    def as_benchmark(self) -> Benchmark | None:
        if self.benchmark is None:
            return None
        return Benchmark(
            command=self.benchmark,
            metrics={name: self.limits(metric) for name, metric in self.metrics.items()},
            other_metrics=self.limits(MetricConfig()).model_copy(update={"better": self.better}),
            budget_seconds=self.budget.total_seconds(),
            compares=self.compare,
            results=self.results,
            patterns=tuple(
                Pattern(name=name, expression=each.pattern, unit=each.unit or "", take=each.take, skip=each.skip)
                for name, each in self.metrics.items()
                if each.pattern
            ),
            wall_time=self.wall_time,
            aliases={metric.was: name for name, metric in self.metrics.items() if metric.was},
            harness=self.harness,
        )

    def limits(self, metric: MetricConfig) -> Limits:
        return Limits(
            thresholds=metric.threshold,
            tolerance=self.tolerance if metric.tolerance is None else metric.tolerance,
            if_base_misses=metric.if_base_misses or self.if_base_misses,
            better=metric.better,
            unit=metric.unit,
            gate=metric.gate,
        )
