import json

import pytest

from pacegate_runner.protocol import Failure, JobResult, Tests, fingerprint


class Fleet:
    """One runner, played by the test. A job passes unless `fails` has its name, or `name@base`."""

    def __init__(self, scene):
        self.scene = scene
        self.client, self.offer = scene.remote_runner("any")
        self.fails = {}
        self.taken = []

    def run(self):
        """Runs all that there is, and returns the names."""
        names = []
        while job := self.client.claim(self.offer):
            names.append(self.finish(job))
        return names

    def finish(self, job):
        name = job.spec.name + "@base" * (job.spec.side == "base")
        self.taken.append(job)
        self.client.report(job, *self._outcome(self.fails.get(name)))
        self.scene.settle()
        return name

    def _outcome(self, failing):
        """`failing` is True, the tests that fail with their messages, or a list of those for successive runs."""
        failing = (failing.pop(0) if failing else None) if isinstance(failing, list) else failing
        problem = "the command exited with status 1" if failing else None
        if failing is True:
            return JobResult(problem=problem, log_tail="exit code 1"), ()
        failures = [Failure(test=test, message=message) for test, message in (failing or {}).items()]
        passed = [fingerprint(test) for test in ("a", "b", "c") if test not in (failing or {})]
        return JobResult(problem=problem, tests=Tests(failed=len(failures), failures=failures)), passed


@pytest.fixture
def project(make_scene):
    def make(jobs, database_url=None, **settings):
        jobs = {name: job if "benchmark" in job else {"run": "make", **job} for name, job in jobs.items()}
        scene = make_scene({".github/pacegate.yaml": json.dumps({"jobs": jobs, **settings})}, database_url=database_url)
        fleet = Fleet(scene)
        fleet.run()
        return scene, fleet

    return make
