"""Which stored results an /accept-perf or an /override lets pass."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from pacegate_bot.model.builds import Build, Job, Override, State
from pacegate_bot.model.facts import Access
from pacegate_bot.model.ledger import CommandRecord, Ledger
from pacegate_bot.rules.policy import Change
from pacegate_bot.rules.waivers import Waivers
from pacegate_runner.protocol import (
    Benchmark,
    Comparison,
    Device,
    Finding,
    JobResult,
    JobSpec,
    MetricResult,
    ThresholdCheck,
)

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SPEC = JobSpec(name="bench", benchmark=Benchmark(command="python bench.py"))
ACCEPT = CommandRecord("comment-1", 1, 0, "accept-perf", "worth it", "ana", Access.WRITE, NOW, "", 1, job_ids=(1,))
CANCEL = replace(ACCEPT, command="accept-perf-cancel", job_ids=())


def slower(by, name="time", threshold=None):
    interval = {"change": by, "low": by - 0.01, "high": by + 0.01}
    comparison = Comparison(finding=Finding.FAIL, base=1, tolerance=0.02, **interval)
    return MetricResult(name=name, unit="s", better="lower", head=1 + by, comparison=comparison, threshold=threshold)


def failed_build(number, *metrics, patch="same", spec=SPEC, state=State.FAILED, problem=None):
    job = Job(number, spec, state, Device(kind="cpu", name="cpu"), JobResult(metrics=metrics, problem=problem))
    return Build("head", "main", "base", patch, id=number, created_at=NOW, jobs=(job,))


ACCEPTED = failed_build(1, slower(0.04))


def waived(build, commands=(), override=None):
    waivers = Waivers(Ledger(builds=(ACCEPTED, build)), Change(), commands, False, lambda _: override)
    return waivers.apply_to_build(build).jobs[0]


@pytest.mark.parametrize(
    ("build", "commands", "state"),
    [
        pytest.param(ACCEPTED, [], State.FAILED, id="not accepted"),
        pytest.param(ACCEPTED, [ACCEPT], State.PASSED, id="accepted"),
        pytest.param(ACCEPTED, [ACCEPT, CANCEL], State.FAILED, id="cancelled"),
        pytest.param(ACCEPTED, [ACCEPT, CANCEL, ACCEPT], State.PASSED, id="accepted again"),
        pytest.param(failed_build(2, slower(0.045)), [ACCEPT], State.PASSED, id="rerun within the interval"),
        pytest.param(failed_build(2, slower(0.2)), [ACCEPT], State.FAILED, id="rerun beyond it"),
        pytest.param(failed_build(2, slower(0.04), slower(0.04, "load")), [ACCEPT], State.FAILED, id="another metric"),
        pytest.param(failed_build(2, slower(0.04), patch="other"), [ACCEPT], State.FAILED, id="another patch"),
        pytest.param(failed_build(2, slower(0.04), problem="it crashed"), [ACCEPT], State.FAILED, id="a crash"),
        pytest.param(
            failed_build(2, slower(0.04, threshold=ThresholdCheck(value=1, met=False))),
            [ACCEPT],
            State.FAILED,
            id="a missed threshold",
        ),
    ],
)
def test_an_acceptance_covers_only_the_slowdown_that_was_shown(build, commands, state):
    assert waived(build, commands).state is state


@pytest.mark.parametrize(
    ("before", "is_advisory", "after"),
    [
        (State.FAILED, False, State.PASSED),
        (State.SKIPPED, False, State.PASSED),
        (State.RUNNING, False, State.RUNNING),
        (State.CANCELLED, False, State.CANCELLED),
        (State.FAILED, True, State.FAILED),
    ],
)
def test_an_override_passes_only_a_failed_or_skipped_job_that_counts(before, is_advisory, after):
    override = Override("root", "known outage", is_sticky=False)
    job = waived(failed_build(2, spec=JobSpec(name="unit", advisory=is_advisory), state=before), override=override)
    assert (job.state, job.ruling.override) == (after, override if after is State.PASSED else None)
