"""Says whether a slowdown is on the host or the device, and gives the times that explain it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pacegate_runner.diagnose.causes import Times
from pacegate_runner.diagnose.costs import Cost
from pacegate_runner.diagnose.observations import CountedStep, Profile
from pacegate_runner.protocol import MetricResult

_IN_BACKWARD = "torch.autograd.graph._engine_run_backward"


def extra_time(metric: MetricResult) -> float:
    """Return how much longer the head takes, as a share of the base's time."""
    ratio = 1 + (metric.change or 0)
    return max((1 / ratio if ratio > 0 and metric.better == "higher" else ratio) - 1, 0)


def slower_on(base: CountedStep, head: CountedStep, profile: Profile | None, extra: float) -> Literal["host", "device"]:
    """Blame the device if its busy time grew by at least half of what a step's time did. `profile` is the base's."""
    before, after = base.traced.device_seconds or 0, head.traced.device_seconds or 0
    step = max(profile.step_seconds if profile else 0, before)
    return "device" if after - before > extra * step / 2 else "host"


def device_times(base: CountedStep, head: CountedStep) -> Times:
    before, after = base.traced, head.traced
    return Times(before.device_work, after.device_work, (after.device_seconds or 0) - (before.device_seconds or 0))


def host_times(base: Profile, head: Profile, steps: tuple[CountedStep, CountedStep] | None, extra: float) -> Times:
    """The machine's speed drifts, and some harnesses run for a fixed time. So the head's times are scaled, if need be,
    until their total is longer by between half and all of what the gate measured."""
    ratio = head.own_seconds / base.own_seconds
    wanted = min(max(ratio, 1 + extra / 2), 1 + extra)
    before, after = base.costs, _scaled(head.costs, wanted / ratio)
    if steps:
        before, after = _through_forward(before, steps[0]), _through_forward(after, steps[1])
    resolution = sum(cost.seconds for cost in base.costs) / len(base.samples)
    return Times(before, after, (wanted - 1) * base.own_seconds, resolution)


def _through_forward(costs: Sequence[Cost], step: CountedStep) -> list[Cost]:
    """Share out the backward pass, which the sampler sees as one line, among the lines of the forward pass."""
    sampled = sum(cost.seconds for cost in costs if cost.name == _IN_BACKWARD)
    traced = sum(cost.seconds for cost in step.traced.backward)
    if not (sampled and traced):
        return list(costs)
    backward = [Cost(cost.stack, "backward", 0, cost.seconds * sampled / traced) for cost in step.traced.backward]
    return [*(cost for cost in costs if cost.name != _IN_BACKWARD), *backward]


def _scaled(costs: Sequence[Cost], factor: float) -> list[Cost]:
    return [replace(cost, seconds=cost.seconds * factor) for cost in costs]
