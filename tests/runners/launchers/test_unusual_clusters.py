"""Clusters that differ from the usual: Slurm without a GRES for GPUs, and a driver that is mounted as on GKE."""

import shutil
import subprocess
import sys

import pynvml
import pytest

from pacegate_runner.agent.client import ClaimedJob
from pacegate_runner.agent.resources import JobResources
from pacegate_runner.launchers.cluster import ClusterRequest, Names
from pacegate_runner.launchers.handoff import Handoff
from pacegate_runner.launchers.slurm import Slurm
from pacegate_runner.protocol import JobSpec
from pacegate_runner.workspace import hardware
from pacegate_runner.workspace.process import JobProblem
from tests.support.namespaces import in_own_namespaces
from tests.support.slurm import PROGRAMS, slurm, slurm_cluster
from tests.support.tools import ROOT, require

pytestmark = pytest.mark.long

DRIVER = """
#include <string.h>
int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) { *handle = (void *) 8; return 0; }
int nvmlDeviceGetUUID(void *handle, char *text, unsigned size) { strcpy(text, "GPU-mounted"); return 0; }
int nvmlDeviceGetName(void *handle, char *text, unsigned size) { strcpy(text, "L4"); return 0; }
"""
FIND = """
import os, pathlib, sys
from pacegate_runner.workspace import hardware
hardware._MOUNTED_DRIVER = pathlib.Path(sys.argv[1])
print(*(gpu.uuid for gpu in hardware.find_gpus()), os.environ.get("LD_LIBRARY_PATH"))
"""


@in_own_namespaces(*PROGRAMS)
def test_a_gpu_job_gets_a_whole_node_where_slurm_counts_no_gpus(tmp_path, monkeypatch):
    handoff = Handoff(server="", runner="node", claim=ClaimedJob(1, 1), ticket="", gpus=1, provisions=JobResources())
    with slurm_cluster(monkeypatch, has_gres=False):
        cluster = Slurm(Names("0" * 8), tmp_path, ["--hold"])
        cluster.submit(ClusterRequest(handoff, JobSpec(name="train", run="true"), "h100"))

        assert slurm("squeue", "--noheader", "--format=%h").split() == ["NO"]  # it shares its node with no other job


def test_a_driver_off_the_loaders_path_is_found_and_handed_on_to_jobs(tmp_path):
    require(shutil.which("cc"), "a C compiler")
    if hardware.find_gpus():
        pytest.skip("this machine's own driver would be found first")
    (folder := tmp_path / "lib64").mkdir()
    build = "cc", "-shared", "-fPIC", "-Wl,-soname,libnvidia-ml.so.1", "-o", folder / "libnvidia-ml.so.1", "-xc", "-"
    subprocess.run(build, input=DRIVER, text=True, check=True)
    found = subprocess.check_output([sys.executable, "-c", FIND, tmp_path], cwd=ROOT, env={}, text=True)

    assert found.split() == ["GPU-mounted", str(folder)]


def test_a_node_that_should_have_gpus_says_why_it_has_none(monkeypatch):
    def fail():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    assert hardware.find_gpus() == ()
    with pytest.raises(JobProblem, match="Driver Not Loaded"):
        hardware.find_gpus(is_driver_expected=True)
