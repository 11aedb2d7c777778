"""Two simulated runners, one with a GPU. They judge a job by its command and by the files that it would see."""

from contextlib import suppress

from pacegate_bot.store.database import LeaseLost
from pacegate_bot.store.jobs import JobLease
from pacegate_runner.protocol import Device, JobResult, LogChunk, Offer
from tests.system.oracle.record import Run

DEVICES = {"cpu": Device(kind="cpu", name="EPYC"), "H100": Device(kind="gpu", name="NVIDIA H100")}


def passes(command, base, tree):
    """`reject WORD` fails on a new file whose name starts with WORD. Two files that start with `clash` fail any job."""
    if tree is None or sum(path.startswith("clash") for path in tree.files) > 1:
        return False
    return not any(path.startswith(command.split()[1]) for path in tree.files.keys() - base.files.keys())


class Fleet:
    def __init__(self, scene, record):
        self._store, self._record = scene.store, record
        self._token = self._store.runners.authenticate(self._store.runners.create_token("simulated"))
        self.online = set(DEVICES)
        self.running, self.hung = [], []

    def can_run(self, job):
        return job.get("runs_on", "cpu") in self.online

    def claim(self):
        for name in sorted(self.online):
            offer = Offer(instance=name, name=name, device=DEVICES[name], takes_strangers=True)
            self._store.runners.note_offer(self._token, offer)
            while job := self._store.jobs.claim(self._token, offer):
                self.running.append(job)

    def switch(self, name):
        """Takes a runner offline or online. An offline runner never reports its jobs."""
        self.online ^= {name}
        for jobs in (self.running, self.hung):
            jobs[:] = [job for job in jobs if job.spec.runs_on != (name,)]

    def beat(self):
        for job in self.running + self.hung:
            with suppress(LeaseLost):
                self._store.jobs.beat(self._holder(job), LogChunk(lease=job.lease, offset=0, text=""))

    def finish(self, job, *, is_flaky=False):
        spec, source, trees = job.spec, job.source, self._record.trees
        command = spec.run or spec.benchmark.command
        heads = (source.batch or (source.head_sha,)) if spec.side == "head" else ()
        base, tree = trees.at(source.base_sha), trees.merged(source.base_sha, *heads)
        passed = not is_flaky and passes(command, base, tree)
        with suppress(LeaseLost):
            self._store.jobs.finish(self._holder(job), JobResult(problem=None if passed else "it is broken"))
            after = len(self._record.actions)
            run = Run(after, job.job_id, spec.name, command, heads, bool(source.tree), base, tree, passed)
            self._record.runs.append(run)

    def _holder(self, job):
        return JobLease(job.job_id, job.lease, self._token)
