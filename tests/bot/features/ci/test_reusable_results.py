"""Which passed jobs are still valid for the candidate that the merge queue is about to merge."""

from datetime import UTC, datetime

import pytest

from pacegate_bot.features.ci.reusable_results import passed_jobs_in, without_reusable_pass
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.merge_queue import Difference, MergeSpec
from pacegate_bot.settings.jobs import JobConfig

TESTED = MergeSpec("base", ("head",))
UNIT = {"run": "make", "skip_if_only_changed": "docs/**"}
BENCHMARK = {"benchmark": "bench", "skip_if_only_changed": "docs/**"}


def runs_again(before, now, drift, state=State.PASSED):
    job = Job(1, JobConfig.model_validate(before).spec("job"), state)
    build = Build("head", "main", "base", id=1, created_at=datetime(2026, 1, 1, tzinfo=UTC), jobs=(job,))
    return without_reusable_pass(["job"], passed_jobs_in([build]), {"job": JobConfig.model_validate(now)}, drift) == [
        "job"
    ]


@pytest.mark.parametrize(
    ("job", "difference", "expected"),
    [
        (UNIT, Difference(), False),
        (UNIT, Difference(merged=("docs/a",)), False),
        (UNIT, Difference(merged=("docs/a", "code")), True),
        ({"run": "make"}, Difference(merged=("docs/a",)), True),
        (UNIT, Difference(base=("code",)), False),
        (BENCHMARK, Difference(base=("code",)), True),
        (BENCHMARK, Difference(base=("docs/a",)), False),
    ],
)
def test_a_job_runs_again_if_a_file_that_it_depends_on_differs(job, difference, expected):
    assert runs_again(job, job, {TESTED: difference}) is expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [({"run": "make all"}, True), ({"env": {"A": "1"}}, True), ({"timeout": "9m"}, False), ({"optional": True}, False)],
)
def test_a_job_runs_again_if_an_edit_of_its_config_can_change_its_result(edit, expected):
    assert runs_again(UNIT, UNIT | edit, {TESTED: Difference()}) is expected


def test_a_failed_run_is_not_reused():
    assert runs_again(UNIT, UNIT, {TESTED: Difference()}, State.FAILED)


def test_a_run_on_code_that_git_cannot_compare_is_not_reused():
    assert runs_again(UNIT, UNIT, {})
