from urllib.parse import urlencode

from pacegate_bot.store.jobs import JobLease
from pacegate_runner.protocol import (
    Artifact,
    Comparison,
    Device,
    Failure,
    Finding,
    JobResult,
    LogChunk,
    MetricResult,
    Operator,
    Piece,
    Samples,
    Tests,
    ThresholdCheck,
    fingerprint,
)
from pacegate_runner.protocol.checks import CheckResult
from pacegate_runner.protocol.diagnosis import Cause, Location, Stack
from tests.support.diagnoses import STACKS, SYNC, diagnosis

MARKUP = "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"'&amp; **b** [l](javascript:alert(3))"
JOBS = {
    "unit": {"run": "make", "artifacts": "out/*"},
    "net": {"benchmark": "cat result", "metrics": {MARKUP: {"threshold": {"H200": 85}}}},
}


def rate(head, name=MARKUP):
    change = head / 100 - 1
    finding = Finding.FAIL if change < -0.02 else Finding.PASS
    return MetricResult(
        name=name,
        unit="images/s",
        better="higher",
        head=head,
        comparison=Comparison(
            finding=finding, base=100, change=change, low=change - 0.01, high=change + 0.01, tolerance=0.02, pairs=3
        ),
        threshold=ThresholdCheck(value=85, met=True),
        samples=Samples(base=(99, 100, 101), head=(head - 1, head, head + 1)),
    )


class Project:
    """A repository with content on every page, and HTML markup in every name that people and jobs control."""

    def __init__(self, scene):
        self.scene, self.url = scene, scene.harness.url
        self.client, self.offer = scene.remote_runner(
            "gpu-1", Device(kind="gpu", name=f"H200 {MARKUP}"), labels=(MARKUP,)
        )
        self.offer = self.offer.model_copy(update={"name": MARKUP})
        self.ids = {}
        self.commits = []
        for value in (100, 101, 99):
            self.commits.append(scene.land({"result": str(value)}))
            self.run(rate(value).model_copy(update={"threshold": None}))  # a branch's build enforces none
        scene.open(title=MARKUP)
        scene.comment("bo", f"/ok-to-test\n/hold {MARKUP}")
        self.run(rate(90), failing=True)
        self.build = self.ids["net"].build_id
        self.jobs = {name: job.job_id for name, job in self.ids.items()}
        scene.comment("zed", "/test unit")
        self.run(rate(90))

    def run(self, metric, failing=False):
        while job := self.client.claim(self.offer):
            self.ids |= {job.spec.name: job} if job.spec.side == "head" else {}
            self.log(job, f"\x1b[31m{job.spec.name}\x1b[0m says {MARKUP}\n")
            if job.spec.benchmark:
                self._report_benchmark(job, metric, failing)
            else:
                self._report_tests(job, failing)
            self.scene.settle()

    def log(self, job, text, offset=0):
        self.scene.store.jobs.beat(self._holder(job), LogChunk(lease=job.lease, offset=offset, text=text))

    def _holder(self, job):
        return JobLease(job.job_id, job.lease, self.scene.store.runners.authenticate_ticket(job.ticket, job.job_id))

    def _keep(self, job, name):
        piece = Piece(lease=job.lease, name=name, offset=0)
        self.scene.store.jobs.keep(
            self._holder(job), piece, MARKUP.encode(), self.scene.harness.settings.keep_artifacts
        )
        return Artifact(name=name, size=len(MARKUP))

    def _report_benchmark(self, job, metric, failing):
        """Only the failing build has a diagnosis. The others have a profile alone, as older results do."""
        grown = Operator(name=MARKUP, base_calls=1, head_calls=2, base_seconds=0.001, head_seconds=0.003)
        fields = {}
        if failing:
            traces = {f"{side}_trace": f"traces/{side}.json" for side in ("base", "head")}
            marked = Cause(kind="function", name=MARKUP, location=Location(path=MARKUP, line=1, function=MARKUP))
            stacks = (*STACKS, Stack(frames=("step", MARKUP), base_seconds=0.002, head_seconds=0.002))
            found = diagnosis(SYNC, marked, metric=metric.name, head={"host_syncs": 1}, stacks=stacks, **traces)
            fields = {"diagnoses": [found], "artifacts": [self._keep(job, name) for name in traces.values()]}
        checks = [CheckResult(name=MARKUP, finding="unchecked", reason="unread", part=MARKUP, base=MARKUP)]
        self.client.report(job, JobResult(metrics=[metric], pairs=3, profile=[grown], checks=checks, **fields))

    def _report_tests(self, job, failing):
        tests = (
            Tests(passed=2, failed=1, failures=[Failure(test=MARKUP, message=MARKUP)]) if failing else Tests(passed=3)
        )
        problem = "the command exited with status 1" if failing else None
        result = JobResult(problem=problem, tests=tests, artifacts=[self._keep(job, "out/report.html")])
        self.client.report(job, result, () if failing else [fingerprint(MARKUP)])

    @property
    def pages(self):
        home = "/repos/playground/project"
        history = f"{home}/history?{urlencode({'job': 'net', 'metric': MARKUP})}"
        return [
            home,
            f"{home}/pulls/1",
            f"{home}/benchmarks",
            history,
            f"{home}/flaky",
            f"/builds/{self.build}",
            "/runners",
            f"/builds/{self.build}/diagnoses/{self.jobs['net']}/1",
        ]
