"""A runner that speaks the protocol and runs nothing: a job fails if the tree has a file `breaks-JOB`."""

from contextlib import closing, suppress
from functools import cache

from pacegate_runner.agent.client import Client, JobGone, Unreachable
from pacegate_runner.git import Git
from pacegate_runner.protocol import Device, JobResult, Offer

_OFFER = Offer(instance="light", name="light", device=Device(kind="cpu", name="cpu"), takes_strangers=True)


class LightRunner:
    def __init__(self, world, front_door, token):
        self.git = Git(world.hub.directory / f"{world.repository.full_name}.git", {"safe.bareRepository": "all"})
        self.files_at = cache(self._list)
        self.held, self.passed = [], set()
        self._front_door, self._token = front_door, token

    def claim(self):
        """Whether it holds any job now."""
        with suppress(Unreachable):
            self.held += iter(lambda: self._call(Client.claim, _OFFER), None)
        return bool(self.held)

    def finish(self):
        """Reports its jobs. A result that cannot be reported is kept for the next call."""
        with suppress(Unreachable):
            while self.held:
                with suppress(JobGone):
                    self._report(self.held[0])
                del self.held[0]

    def _report(self, job):
        source = job.source
        # No two pull requests change the same file, so a merge has the files of all its parts.
        files = frozenset().union(*map(self.files_at, (source.base_sha, source.head_sha, *source.batch)))
        is_broken = any(path.endswith(f"/breaks-{job.spec.name}") for path, _ in files)
        self.passed |= set() if is_broken else {(job.spec.name, files)}
        self._call(Client.report, job, JobResult(problem="it is broken" if is_broken else None))

    def _call(self, method, *arguments):
        with self._front_door() as server:
            if server is None:
                raise Unreachable("no web process is up")
            with closing(Client(server.url, self._token)) as client:
                return method(client, *arguments)

    def _list(self, sha):
        rows = self.git("ls-tree", "-r", "--format=%(path) %(objectname)", sha).splitlines()
        return frozenset(tuple(row.split()) for row in rows)
