"""A job's samples, written as CSV and judged again, give the job's own results."""

import random

import pytest

from pacegate_runner.formats.metric import Metric, UnreadableResult
from pacegate_runner.measure.pairs import Pair
from pacegate_runner.measure.samples import SampleSet
from pacegate_runner.protocol import Benchmark, Device, Evidence, Finding, JobResult, Limits, Samples
from pacegate_runner.verdict.samples_csv import read_samples, write_samples
from pacegate_runner.verdict.saved import judge_saved


def measured(seed):
    """Return a job with random settings, earlier builds and slowdowns, and its result on the gate's own schedule."""
    draw = random.Random(seed)
    names = [f"m{number}" for number in range(draw.randint(1, 6))]
    better = {name: draw.choice(["higher", "lower"]) for name in [*names, "new"]}
    change = {name: draw.choice([1, 1, 1, 0.97, 1.03, 0.94, 1.06]) for name in better}
    limits = {
        name: Limits(
            tolerance=draw.choice([0.01, 0.02, 0.05]),
            gate=draw.random() < 0.8,
            thresholds={"*": 100} if draw.random() < 0.1 else {},
            if_base_misses=draw.choice(["fail", "warn"]),
        )
        for name in better
    }
    earlier = Samples(base=(100, 101, 99), head=(95, 97, 93))
    evidence = draw.choice([Evidence(), Evidence(builds=1, samples={"m0": earlier}, failed=("m0",))])
    benchmark = Benchmark(command="x", metrics=limits, evidence=evidence, thorough=draw.random() < 0.3)
    is_suite = draw.random() < 0.5

    def pair(wanted):
        base, head = (
            {
                name: Metric(name=name, value=draw.gauss(100, 2) * change[name] ** side, unit="", better=better[name])
                for name in wanted
                if side or name != "new"
            }
            for side in (0, 1)
        )
        return Pair(base, head, is_whole=len(wanted) == len(better), is_suite=is_suite)

    samples, progress = SampleSet(benchmark, Device(kind="cpu", name="x"), first := pair(better)), 0.1
    samples.add(first, progress)
    while samples.wanted and len(samples.schedule.progress) < 25:
        progress = min(progress + draw.choice([0.05, 0.15]), 1)
        samples.add(pair(sorted(samples.wanted) if is_suite else better), progress)
    samples.conclude()
    return benchmark, JobResult(metrics=samples.results(), schedule=samples.schedule)


@pytest.mark.long
def test_every_metric_is_judged_as_its_job_judged_it():
    verdicts, with_gaps = set(), 0
    for seed in range(40):
        benchmark, result = measured(seed)
        verdict, _, metrics = judge_saved(read_samples("s.csv", write_samples(result, benchmark)))

        assert tuple(metrics) == result.metrics, seed
        assert (verdict is not Finding.FAIL) == result.passed, seed
        verdicts.add(verdict)
        with_gaps += bool(result.schedule.skipped)
    assert (verdicts, with_gaps > 0) == (set(Finding), True)


HEADER = write_samples(None, None)
ROW = "m,higher,0,0,head,1,0.5,0.02,True,,fail,True,False,0,False,False,True\n"


def test_a_single_run_is_judged_by_its_threshold():
    verdicts = [judge_saved(read_samples("s.csv", HEADER + ROW.replace(",,", f",{floor},")))[0] for floor in (1, 2)]
    assert verdicts == [Finding.PASS, Finding.FAIL]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (ROW.replace("0.02", "much"), "s.csv:2: tolerance: "),
        (ROW.replace("0.02", "2"), "the tolerance is a share"),
        (ROW.replace("0.5", "nan"), "the progress is nan"),
        (ROW.replace("higher,0", "higher,first"), "write a whole number"),
        (ROW + ROW.replace("head", "base").replace("0.02", "0.03"), "s.csv:3: this metric has other settings"),
        ((ROW + ROW.replace("head", "base")).replace("higher,0", "higher,-1"), "only the pairs of earlier builds"),
    ],
)
def test_damaged_settings_are_refused(rows, expected):
    with pytest.raises(UnreadableResult, match=expected):
        read_samples("s.csv", HEADER + rows)
