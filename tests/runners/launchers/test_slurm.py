"""The launcher against a real Slurm. It starts slowly, so one test has several stages."""

import re
import shutil
import stat
from contextlib import ExitStack

import psutil

from pacegate_runner.formats import native
from tests.support import nvml
from tests.support.fleet import SECRET, Fleet
from tests.support.namespaces import in_own_namespaces
from tests.support.slurm import PROGRAMS, slurm, slurm_cluster
from tests.support.tools import long_where, write_files

pytestmark = long_where(shutil.which("sbatch"))

# On a clock of its own, a step of 8 images takes the first rank 1 s and the second 2 s.
TRAINING = """
import os, sys, torch, pacegate_bench.timing
from pacegate_bench.torch.__main__ import main

rank, now = int(os.environ["RANK"]), [0]
pacegate_bench.timing.perf_counter = lambda: now[0]

def net():
    global model
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, 2))
    model.register_forward_hook(lambda *_: now.append(now.pop() + 1 + rank))
    return model

sys.argv += "train --model __main__:net --image-size 2 --batch 8 --device cpu --seconds 30".split()
main()
print(f"{os.environ['SLURMD_NODENAME']} has the weights {model[1].weight.sum().item()}\\n", end="")
"""
JOBS = {
    "unit": {
        "run": "echo gpus=$CUDA_VISIBLE_DEVICES length=${#HF_TOKEN} && pause",
        "runs_on": "H100",
        "gpus": 2,
        "memory": "1G",
        "timeout": "20m",
        "secrets": ["HF_TOKEN"],
    },
    "endless": {"run": "pause"},
    "huge": {"run": "true", "memory": "1T"},
    "long": {"run": "true", "timeout": "1d"},
    "training": {
        "benchmark": "python train.py",
        "nodes": 2,
        "runs_on": "gpu",
        "compare": False,
        "metrics": {"throughput": {"threshold": 8}},
    },
}


@in_own_namespaces(*PROGRAMS)
def test_builds_pass_through_slurm_despite_failures(make_scene, tmp_path, monkeypatch):
    fleet = Fleet(make_scene, tmp_path, JOBS, {"train.py": TRAINING})
    driver = write_files(tmp_path / "driver", {"sitecustomize.py": nvml.at_start_up(tmp_path)})

    def launcher(**variables):
        options = ["--slurm", "--cpu", "--gpus=2xh100", "--nodes=2", "--sbatch=-p spare --comment='for CI'"]
        options += ["--poll=0.3s", f"--shared-dir={tmp_path / 'shared'}"]
        return fleet.runner(*options, PYTHONPATH=str(driver), **variables)

    with slurm_cluster(monkeypatch), ExitStack() as stack:
        urgent = fill_the_cluster()
        is_killed_just_after_submitting(fleet, launcher)
        process = stack.enter_context(launcher()).process
        the_next_launcher_adopts_the_allocation(fleet)
        slurm("scancel", urgent)
        a_preempted_job_starts_again_and_passes(fleet)
        two_nodes_train_together(fleet)
        what_slurm_will_not_run_is_explained(fleet)
        a_failed_node_is_reported_and_a_cancelled_job_is_cancelled(fleet)

        process.terminate()
        assert process.wait(timeout=60) == 0
        assert list((tmp_path / "shared").iterdir()) == []


def fill_the_cluster():
    options = "--parsable", "--nodes=2", "--exclusive", "--gres=gpu:2", "--output=/dev/null"
    return slurm("sbatch", *options, "--wrap=sleep infinity").strip()


def ours(states="all"):
    """The launcher's allocations, oldest first."""
    return slurm("squeue", "--partition=spare", f"--states={states}", "--noheader", "--sort=i", "--format=%i").split()


def is_killed_just_after_submitting(fleet, launcher):
    fatal = write_files(fleet.folder / "bin", {"sbatch": f'#!/bin/sh\n{shutil.which("sbatch")} "$@"; kill -9 $PPID'})
    (fatal / "sbatch").chmod(0o755)
    fleet.start("unit")
    with launcher(PATH=f"{fatal}:/usr/bin:/bin") as first:
        assert first.process.wait(timeout=60) == -9


def the_next_launcher_adopts_the_allocation(fleet):
    fleet.shows("unit", "Waiting for Slurm to start it (")
    (allocation,) = ours()
    described = slurm("scontrol", "show", "job", allocation)
    for wanted in ("gpu:h100:2", "MinMemoryNode=1.50G", "TimeLimit=00:30:00", "Comment=for CI", "Requeue=0"):
        assert wanted in described

    (handoff,) = fleet.folder.glob("shared/*/orders.json")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (handoff.parent, handoff)] == [0o700, 0o600]
    assert SECRET in handoff.read_text()
    assert fleet.token not in handoff.read_text()
    assert fleet.secrets_in(described + slurm("scontrol", "write", "batch_script", allocation, "-")) == []
    fleet.outlasts_its_lease("unit")


def a_preempted_job_starts_again_and_passes(fleet):
    fleet.pauses("unit")
    assert f"gpus=GPU-a,GPU-b length={len(SECRET)}" in fleet.log("unit")
    assert list(fleet.folder.glob("shared/*/orders.json")) == []
    (runner,) = (each for each in psutil.process_iter() if "one-job" in each.cmdline())
    assert fleet.secrets_in(str([runner.cmdline(), runner.environ()])) == []

    urgent = fill_the_cluster()
    fleet.shows("unit", "again: Slurm pre-empted it")
    slurm("scancel", urgent)
    fleet.finish("unit")
    assert len(ours()) == 2
    assert fleet.scene.said("BUILD PASSED")
    assert not fleet.scene.said("BUILD FAILED")


def two_nodes_train_together(fleet):
    fleet.start("training")
    fleet.shows("training", "success")

    log = fleet.log("training")
    assert log.count("PACEGATE_METRIC") == 1
    assert native.read(log)[0].value == (8 + 8) / 2
    weights = dict(re.findall(r"(node\d) has the weights (\S+)", log))
    assert weights["node1"] == weights["node2"]


def what_slurm_will_not_run_is_explained(fleet):
    fleet.start("huge", "long")
    fleet.shows("huge", "failure")
    fleet.shows("long", "failure")
    fleet.shows("huge", "Slurm did not accept it: sbatch: error: Memory specification can not be satisfied")
    fleet.shows("long", "Slurm would never have started it (PartitionTimeLimit)")


def a_failed_node_is_reported_and_a_cancelled_job_is_cancelled(fleet):
    fleet.start("endless")
    fleet.pauses("endless")
    node = slurm("squeue", "--states=running", "--noheader", "--format=%N").strip()
    assert "gpu" not in slurm("scontrol", "show", "job", ours()[-1])
    slurm("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=smoke")
    fleet.shows("endless", "again: its Slurm node failed")

    slurm("scontrol", "update", "NodeName=node[1-2]", "State=DRAIN", "Reason=smoke")  # so the job cannot end by itself
    fleet.until(lambda: ours("pending,running"))
    fleet.scene.comment("ana", "/cancel")
    fleet.until(lambda: not ours("pending,running,completing"))
    assert ours("cancelled")[-1] == ours()[-1]
