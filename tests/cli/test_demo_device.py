"""The demo's choice of a device, with a stand-in for NVIDIA's driver."""

import pytest
import torch

from pacegate.playground import sample_project
from pacegate.playground.demo_device import choose_device
from pacegate_runner.workspace import bubblewrap
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from tests.support.nvml import H100, FakeGpu, plug_in
from tests.support.tools import require, write_files

pytestmark = pytest.mark.long

# Reports the number of GPUs' device files that it can see.
COUNT_GPUS = """python -c "import glob, pacegate_bench
pacegate_bench.report('gpus', len(glob.glob('/dev/nvidia[0-9]')), better='higher')" """


@pytest.fixture
def choose(tmp_path, monkeypatch):
    isolation = Isolation.find(Grants(), NO_ENGINE)
    require(isolation.bubblewrap, "bubblewrap")
    nodes = dict.fromkeys(("nvidiactl", "nvidia-uvm", "nvidia0", "nvidia1"), "")
    monkeypatch.setattr(bubblewrap, "_DEVICES", write_files(tmp_path / "dev", nodes))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def run(gpus, tries_gpu=True):
        plug_in(gpus, monkeypatch.setattr)
        said = []
        return choose_device(isolation, tmp_path, said.append, tries_gpu=tries_gpu), " ".join(said)

    return run


@pytest.mark.parametrize(
    ("second", "tries_gpu", "chosen", "words"),
    [
        ({}, True, ["GPU-b"], ""),
        ({}, False, [], ""),
        ({"ecc_errors": 1}, True, [], f"{H100} is in use by another process; {H100} has uncorrected ECC errors"),
        ({"minor": 7}, True, [], "the runner has no"),
    ],
)
def test_it_takes_an_idle_gpu_into_the_sandbox_or_says_why_not(choose, monkeypatch, second, tries_gpu, chosen, words):
    monkeypatch.setattr(sample_project, "BENCHMARK", COUNT_GPUS)
    choice, said = choose(
        [FakeGpu("GPU-a", minor=0, computing=(1,)), FakeGpu("GPU-b", **{"minor": 1} | second)], tries_gpu
    )

    assert ([gpu.uuid for gpu in choice.gpus], choice.rate) == (chosen, len(chosen))
    assert words in said if words else not said


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that finds no GPU")
def test_it_trains_on_the_cpu_where_torch_cannot_use_the_gpu(choose):
    choice, said = choose([FakeGpu("GPU-a", minor=0)])

    assert (choice.device.kind, choice.rate > 0) == ("cpu", True)
    assert "finds no CUDA device" in said
