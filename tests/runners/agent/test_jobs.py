"""Jobs on a real runner: real git, real processes."""

import hashlib
import shutil
import threading

import pytest
from werkzeug import Response

from pacegate.playground.github.bare import Edit, Entry
from pacegate.playground.github.branches import Branches
from pacegate_runner.agent.client import Rejected, Unreachable
from pacegate_runner.agent.log import LogStream
from pacegate_runner.workspace.hardware import Gpu, visible_gpus
from tests.support.probes import marked, new_mark
from tests.support.scene import config
from tests.support.tools import require


@pytest.fixture
def build(make_scene):
    def run(job, base=(), change=None, **setup):
        scene = make_scene({**config(job=job), **dict(base)}, run_jobs=True, **setup)
        scene.open("ana", change)
        return scene

    return run


def test_a_job_sees_the_merge_at_exact_commits_though_the_base_moves_on(make_scene):
    scene = make_scene(config(job={"run": "git log -1 --format=parents=%P; ls"}))
    scene.open("zed", {"from-pull": ""})
    tested_base = scene.land({"from-base": ""})
    scene.comment("ana", "/ok-to-test")
    scene.land({"too-late": ""})
    scene.harness.runner.take_one()

    assert f"parents={tested_base} {scene.head}\nOWNERS\nfrom-base\nfrom-pull\n» Passed" in scene.log()


def test_a_failure_shows_the_end_of_its_log_as_text(build):
    scene = build({"run": "seq 100; printf '\\033[31m```\\n/lgtm\\n@bo \\377\\n'; false | cat; echo unreachable-$?"})
    (comment,) = scene.said("BUILD FAILED")

    assert "exited with status 1" in comment
    assert "````text\n84\n" in comment
    assert "100\n```\n/lgtm\n@bo \ufffd\n````" in comment
    assert "\n1\n2\n" in scene.log()


def test_the_time_limit_ends_a_job(build):
    assert build({"run": "tail -f /dev/null", "timeout": "0.01s"}).said("ran past its time limit")


def test_nothing_that_a_job_starts_outlives_it(build):
    forever = f"tail -f /dev/null /{(mark := new_mark())} 2>/dev/null"
    scene = build({"run": f"{forever} & setsid --wait sh -c '{forever} &'"})

    assert scene.said("BUILD PASSED")
    assert marked(mark) == []
    assert list(scene.harness.directory.glob("pacegate-*/")) == []


def test_a_job_gets_the_kit_and_the_machines_packages_but_no_secrets(build, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    probe = "import os, pacegate_bench, yaml; print(os.listdir(os.environ['PYTHONPATH'].split(':')[0]))"
    scene = build({"run": f'env; python -c "{probe}"'})

    assert "['pacegate_bench']" in scene.log()
    assert f"PULL_PULL_SHA={scene.head}" in scene.log()
    assert "hunter2" not in scene.log()


@pytest.mark.parametrize("why", ["push", "leave"])
def test_a_running_job_is_stopped_by_a_push_or_released_by_a_stopping_runner(make_scene, monkeypatch, why):
    mark, started, write = new_mark(), threading.Event(), LogStream.write
    monkeypatch.setattr(LogStream, "write", lambda log, text: (write(log, text), text == "42\n" and started.set()))
    scene = make_scene(config(job={"run": f"echo $((6 * 7)); exec tail -qf /dev/null /{mark} 2>/dev/null"}))
    scene.open("ana")
    working = threading.Thread(target=scene.harness.runner.take_one)
    working.start()
    assert started.wait(60)
    scene.push() if why == "push" else scene.harness.runner.stop_jobs()
    working.join()
    scene.settle()

    assert marked(mark) == []
    assert [state for _, state in scene.check_runs] == (["cancelled", "queued"] if why == "push" else ["queued"])


def test_submodules_are_fetched_where_asked(make_scene):
    scene = make_scene(
        config(asked={"run": "cat lib/x", "submodules": True}, plain={"run": "cat lib/x"}), run_jobs=True
    )
    library = scene.hub.create_repository(scene.world.repository.owner, "lib")
    with scene.hub.hooks.held():
        sha = Branches(scene.hub, library).land(scene.who("root"), Edit({"x": "from the library"}))
    modules = '[submodule "lib"]\n path = lib\n url = ../lib.git\n'
    scene.open("ana", {".gitmodules": modules, "lib": Entry("160000", sha.encode())})

    assert scene.check_runs == [("pacegate/asked", "success"), ("pacegate/plain", "failure")]
    assert "from the library" in scene.log()


def test_large_files_are_fetched_where_asked(make_scene):
    require(shutil.which("git-lfs"), "git-lfs")
    jobs = config(asked={"run": "grep real weights", "lfs": True}, plain={"run": "grep real weights"})
    scene = make_scene(jobs, run_jobs=True, private=True)
    oid = hashlib.sha256(content := b"real weights\n").hexdigest()
    scene.world.repository.large_files[oid] = content
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    scene.open("ana", {".gitattributes": "weights filter=lfs -text\n", "weights": pointer})

    assert scene.check_runs == [("pacegate/asked", "success"), ("pacegate/plain", "failure")], scene.log()


@pytest.mark.long
def test_a_flooded_log_keeps_its_start_and_end(build):
    log = build({"run": "echo first; head -c 60000000 /dev/zero | tr '\\0' x; echo last"}).log()

    assert "\nfirst\n" in log[:1000]
    assert "bytes left out]" in log
    assert log.endswith("xlast\n» Passed\n")
    assert len(log) < 53 * 2**20


@pytest.mark.parametrize(
    ("visible", "expected"), [(None, "AB"), ("1", "B"), ("GPU-b,0", "BA"), ("", ""), ("-1", ""), ("0,7,1", "A")]
)
def test_the_device_is_what_cuda_would_show(visible, expected):
    assert [gpu.name for gpu in visible_gpus([Gpu("GPU-a1", "A"), Gpu("GPU-b2", "B")], visible)] == list(expected)


def test_a_proxy_that_refuses_large_bodies_leaves_a_gap_in_the_log_and_no_more(make_scene, monkeypatch):
    monkeypatch.setattr("pacegate_bot.web.app.SIZE_LIMIT", 5000)
    scene = make_scene(config(job={"run": "seq 5000"}), run_jobs=True)
    scene.open("ana")

    assert scene.check_runs == [("pacegate/job", "success")]


def test_a_proxys_own_page_ends_a_runner_only_if_the_service_never_answered(make_scene):
    scene = make_scene()
    (known, offer), (new, _) = scene.remote_runner("known"), scene.remote_runner("new")
    known.claim(offer)
    scene.harness._application = Response("<h1>No such host</h1>", 404, mimetype="text/html")

    for client, error in ((known, Unreachable), (new, Rejected)):
        with pytest.raises(error, match="not a Pacegate response"):
            client.claim(offer)
