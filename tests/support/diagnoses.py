"""Results with diagnoses, as a runner reports them."""

from pacegate_runner.protocol import Comparison, JobResult, MetricResult
from pacegate_runner.protocol.diagnosis import Cause, Diagnosis, Location, Stack, StepCounts

COUNTS = StepCounts(operator_calls=300, host_syncs=0, graph_breaks=2, recompiles=0, device_seconds=0.009)
SYNC = Cause(
    kind="sync",
    name="aten::item",
    location=Location(path="net/model.py", line=2, function="forward", is_changed=True),
    base_calls=0,
    head_calls=1,
    base_seconds=0,
    head_seconds=0.0012,
)
OPERATOR = Cause(
    kind="operator", name="aten::mm", location=Location(path="net/layers.py", line=7), base_calls=4, head_calls=6
)
STACKS = (
    Stack(frames=("step", "forward", "aten::mm"), base_seconds=0.004, head_seconds=0.006),
    Stack(frames=("step", "forward", "aten::item"), base_seconds=0, head_seconds=0.0012),
    Stack(frames=("step", "backward"), base_seconds=0.005, head_seconds=0.005),
    Stack(frames=("step", "clip"), base_seconds=0.001, head_seconds=0.0005),
)


def diagnosis(*causes, metric="rate", head=None, **fields):
    """`head` has the counts in which the head differs from the base."""
    return Diagnosis(metric=metric, base=COUNTS, head=COUNTS.model_copy(update=head), causes=causes, **fields)


def result(change, *diagnoses, **fields):
    """Each diagnosis gets a metric with that change, which fails beyond 2%."""
    interval = {"low": change - 0.01, "high": change + 0.01, "tolerance": 0.02, "pairs": 4}
    compared = Comparison(finding="fail" if change < -0.02 else "pass", base=100, change=change, **interval)
    measured = {"unit": "images/s", "better": "higher", "head": 100 * (1 + change), "comparison": compared}
    metrics = [MetricResult(name=each.metric, **measured) for each in diagnoses]
    return JobResult(metrics=metrics, pairs=4, diagnoses=diagnoses, **fields)
