"""`pacegate compare` has no sandbox, but runs a job where and how a build would."""

import io
import sys

from rich.console import Console

from pacegate.local.comparison import LocalRun
from pacegate.local.repository import LocalRepository
from pacegate_runner.git import Git
from pacegate_runner.protocol import Benchmark, JobSpec
from tests.support.scene import reporting
from tests.support.tools import write_files


def test_it_keeps_a_jobs_workdir_and_variables_and_says_that_it_leaves_out_the_image(tmp_path, monkeypatch):
    monkeypatch.chdir(project := write_files(tmp_path / "project", {"bench/numbers": reporting(rate=7)["result"]}))
    git = Git(project, {"user.name": "Ana", "user.email": "ana@example.org"})
    for command in (["init"], ["add", "."], ["commit", "--message=Start"]):
        git(*command)
    repository, shown = LocalRepository(tmp_path), io.StringIO()
    benchmark = Benchmark(command="cat $FILE", compares=False)
    spec = JobSpec(name="job", benchmark=benchmark, workdir="bench", env={"FILE": "numbers"}, image="localhost/x")
    version = repository.version("HEAD")
    result = LocalRun(repository, tmp_path, Console(file=shown), sys.executable)(spec, version, version).result

    assert (result.problem, [metric.head for metric in result.metrics]) == (None, [7])
    assert "localhost/x, is not used here" in shown.getvalue()
