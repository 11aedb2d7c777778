"""`Builders`: a fake runner that executes nothing, and passes or fails a job by the files that it would see."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import cache

from pacegate.playground.harness import Harness
from pacegate_bot.store.jobs import JobLease
from pacegate_runner.git import Git
from pacegate_runner.protocol import Assignment, Device, JobResult, LogChunk, Offer

Files = frozenset[tuple[str, str]]  # paths with their blobs

_JOB_LENGTH = timedelta(seconds=30)
_OFFER = Offer(instance="pretend", name="pretend", device=Device(kind="gpu", name="NVIDIA H200"), takes_strangers=True)


def fails_on_bad_files(job: Assignment, files: Mapping[str, str]) -> JobResult:
    return JobResult(problem="it is broken" if any(path.startswith("bad") for path in files) else None)


class Builders:
    """Claims and finishes jobs. It merges by file, without the service's code, so only one side may change a file."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._token = (
            harness.service.store.runners.authenticate(harness.service.store.runners.create_token("pretend")) or 0
        )
        self._git = Git(
            harness.world.hub.directory / f"{harness.world.repository.full_name}.git", {"safe.bareRepository": "all"}
        )
        self.files_at = cache(self._list)
        self._added = cache(self._find_added)
        self.judge: Callable[[Assignment, Mapping[str, str]], JobResult] = fails_on_bad_files
        self.taken: list[Assignment] = []
        self.passed: list[tuple[str, Files]] = []

    def claim(self) -> Assignment | None:
        store = self._harness.service.store
        store.runners.note_offer(self._token, _OFFER)
        job = store.jobs.claim(self._token, _OFFER)
        self.taken += [job] if job else []
        return job

    def beat(self, job: Assignment) -> None:
        self._harness.service.store.jobs.beat(self._holder(job), LogChunk(lease=job.lease, offset=0, text=""))

    def finish(self, job: Assignment, result: JobResult | None = None) -> None:
        source = job.source
        files = dict(self.files_at(source.base_sha))
        for head in (source.batch or [source.head_sha]) if job.spec.side == "head" else ():
            files.update(self._added(source.base_sha, head))
        result = result or self.judge(job, files)
        self._harness.service.store.jobs.finish(self._holder(job), result)
        self.passed += [(job.spec.name, frozenset(files.items()))] * result.passed

    def run(self) -> list[Assignment]:
        """Finish jobs until none is left and the bot is idle, and return them."""
        before = len(self.taken)
        while jobs := list(iter(self.claim, None)):
            for job in jobs:
                self.finish(job)
            self._harness.clock.now += _JOB_LENGTH
            self._harness.settle(run_jobs=False)
        return self.taken[before:]

    def _holder(self, job: Assignment) -> JobLease:
        return JobLease(job.job_id, job.lease, self._token)

    def _list(self, sha: str) -> Files:
        rows = (row.partition("\t") for row in self._git("ls-tree", "-r", sha).splitlines())
        return frozenset((path, details.split()[2]) for details, _, path in rows)

    def _find_added(self, base: str, head: str) -> Files:
        return self.files_at(head) - self.files_at(self._git("merge-base", base, head))
