"""What diagnoses cost a reconcile and the pages: python -m benchmarks.stored_diagnoses.

Three pull requests have 20 failed builds each. Their results have no diagnosis, a full one as the service stores it,
and a full one with its stacks left inside the result. The figures are CPU time, the stand-in GitHub's included.
"""

import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from sqlalchemy import update

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.harness import Harness, open_harness
from pacegate.playground.world import Setup
from pacegate_bot.store.tables import jobs
from pacegate_runner.agent.client import Client
from pacegate_runner.protocol import Comparison, Device, Finding, JobResult, MetricResult, Offer
from pacegate_runner.protocol.diagnosis import CAUSES_LIMIT, STACKS_LIMIT, Cause, Diagnosis, Location, Stack, StepCounts

BUILDS = 20
DEPTH = 15
REPEATS = 9
VARIANTS = ("No diagnosis", "As stored", "Stacks in the result")
_OFFER = Offer(instance="gpu", name="gpu", device=Device(kind="gpu", name="H200"))


def _result(*, is_diagnosed: bool) -> JobResult:
    compared = Comparison(finding=Finding.FAIL, base=100, change=-0.1, low=-0.11, high=-0.09, tolerance=0.02)
    metric = MetricResult(name="rate", unit="images/s", better="higher", head=90, comparison=compared)
    places = (Location(path="net/model.py", line=line + 1, function="forward") for line in range(CAUSES_LIMIT))
    causes = tuple(Cause(kind="operator", name="aten::mm", location=each, head_calls=2) for each in places)
    stacks = tuple(
        Stack(
            frames=tuple(f"forward_{number >> shift} (net/layers/attention.py)" for shift in reversed(range(DEPTH))),
            base_seconds=0.001,
            head_seconds=0.0011,
        )
        for number in range(STACKS_LIMIT)
    )
    counts = StepCounts(operator_calls=300, host_syncs=1)
    found = Diagnosis(metric="rate", base=counts, head=counts, causes=causes, stacks=stacks)
    return JobResult(metrics=(metric,), diagnoses=(found,) * is_diagnosed)


def _pull(harness: Harness, runner: Client, variant: str) -> tuple[Conversation, int]:
    """Opens a pull request and fails its builds. Returns it with its newest build's id."""
    world, result = harness.world, _result(is_diagnosed=variant != VARIANTS[0])
    author = world.hub.account("bo")
    pull = world.branches.open_pull(author, Edit({"x": variant}), variant)
    for number in range(BUILDS):
        world.branches.push(author, pull.pull, Edit({"x": f"{variant} {number}"}))
        harness.settle(run_jobs=False)
        job = runner.claim(_OFFER)
        assert job is not None
        runner.report(job, result)
        build_id = job.build_id
        if variant == VARIANTS[2]:
            whole = update(jobs).where(jobs.c.id == job.job_id).values(result=result.model_dump(mode="json"))
            harness.service.store.database.write(whole)
        harness.settle(run_jobs=False)
    return pull, build_id


def _actions(harness: Harness, pull: Conversation, build_id: int) -> dict[str, Callable[[], object]]:
    def reconcile() -> None:
        pull.announce(harness.world.hub.account("bo"), "edited", changes={})
        harness.settle(run_jobs=False)

    def get(path: str) -> None:
        requests.get(harness.url + path, timeout=60).raise_for_status()

    return {
        "A reconcile": reconcile,
        "The pull request's page": partial(get, f"/repos/playground/project/pulls/{pull.issue.number}"),
        "The build's page": partial(get, f"/builds/{build_id}"),
    }


def _milliseconds(action: Callable[[], object]) -> float:
    began = time.process_time()
    action()
    return (time.process_time() - began) * 1000


def main() -> None:
    files = {"OWNERS": "approvers: [ana]", ".github/pacegate.yaml": json.dumps({"jobs": {"net": {"benchmark": "run"}}})}
    setup = Setup(people={"ana": "write", "bo": "write"}, files=files)
    with TemporaryDirectory() as folder, open_harness(setup, Path(folder)) as harness:
        runner = Client(harness.url, harness.service.store.runners.create_token("gpu"))
        variants = [_actions(harness, *_pull(harness, runner, each)) for each in VARIANTS]
        runner.close()
        print(f"| | {' | '.join(VARIANTS)} |\n|---|--:|--:|--:|")
        for name in variants[0]:
            rounds = [[_milliseconds(each[name]) for each in variants] for _ in range(REPEATS)]
            plain, *others = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {plain:.0f} ms | " + " | ".join(f"{each / plain:.1f}×" for each in others) + " |")


if __name__ == "__main__":
    main()
