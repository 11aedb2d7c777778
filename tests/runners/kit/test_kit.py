import ast
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import pacegate_bench
from pacegate_bench import timing, workers
from pacegate_bench.torch.__main__ import main
from pacegate_bench.torch.models import BUILT_IN
from pacegate_bench.torch.workload import WorkloadError, make_step
from pacegate_runner.formats import native
from pacegate_runner.workspace.python import KIT
from tests.support.tools import write_files


def test_a_loop_reports_total_work_over_total_time_between_syncs(monkeypatch, capsys):
    now, queued = [0.0], [0.0]

    def sync():
        now[0], queued[0] = now[0] + queued[0], 0

    monkeypatch.setattr(timing, "perf_counter", lambda: now[0])
    for step in pacegate_bench.steps("rate", work=8, unit="images", sync=sync, warmup=2, seconds=1):
        now[0] += 50 if step.number < 2 else 0.25
        queued[0] += 0.75  # what an asynchronous device still has to do

    (metric,) = native.read(capsys.readouterr().out)
    assert (metric.name, metric.value, metric.unit, metric.better) == ("rate", 8, "images/s", "higher")


@pytest.mark.long
def test_the_threads_that_torch_compile_leaves_are_no_workers_but_another_pools_are():
    from torch._inductor import async_compile, config

    before = workers.background_workers()
    with config.patch(compile_threads=2):
        async_compile.AsyncCompile.pool().submit(int).result()
    assert workers.background_workers() == before
    with ThreadPoolExecutor(1) as loader:
        loader.submit(int)
        assert workers.background_workers() == before + 1


@pytest.mark.parametrize(
    ("name", "parameters"), [("resnet50", 25_557_032), ("resnext50", 25_028_904), ("efficientnet_b0", 5_288_548)]
)
def test_the_models_have_the_published_sizes_and_every_weight_trains(name, parameters):
    model = BUILT_IN[name]()
    assert sum(each.numel() for each in model.parameters()) == parameters
    model(torch.randn(2, 3, 64, 64)).sum().backward()
    assert all(each.grad is not None for each in model.parameters())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_training_step_changes_the_weights_in_channels_last(dtype):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Flatten())
    step, before = make_step(model, torch.device("cpu"), train=True, dtype=dtype), model[0].weight.clone()
    for _ in range(4):
        step((torch.randn(2, 3, 3, 3), torch.tensor([0, 1])))

    assert not torch.equal(model[0].weight, before)
    assert model[0].weight.is_contiguous(memory_format=torch.channels_last)


def test_gradients_that_overflow_at_first_leave_the_weights_finite(monkeypatch):
    monkeypatch.setattr(torch, "empty_like", lambda tensor: torch.full_like(tensor, torch.nan))  # as it may be
    model = torch.nn.Linear(4, 2)
    step = make_step(model, torch.device("cpu"), train=True, dtype=torch.float16)
    before = model.weight.clone()
    step((torch.full((2, 4), 1000.0), None))
    assert torch.equal(model.weight, before)

    for _ in range(20):
        step((torch.ones(2, 4), None))
    assert model.weight.isfinite().all()
    assert not torch.equal(model.weight, before)


PROJECT = """
import torch
def net(): return torch.nn.Linear(4, 3)
def batches(size): return [(torch.randn(size, 4), torch.zeros(size, dtype=torch.long))]
def once(): yield torch.randn(2, 4)
"""


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(write_files(tmp_path, {"own_project.py": PROJECT}))
    monkeypatch.setattr("pacegate_bench.totals._totals", {})  # or it is reported when pytest exits

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["bench", *arguments.split(), "--seconds", "0", "--batch", "2"])
        main()
        return native.read(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    "arguments",
    ["infer --model efficientnet-b0 --image-size 32", "train --model own_project:net --loader own_project:batches"],
)
def test_built_in_and_own_workloads_report_a_throughput(bench, arguments):
    metric, *_ = bench(arguments)
    assert (metric.name, metric.unit, metric.better) == (
        "throughput",
        "images/s",
        "higher",
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("train --model vgg", "must be one of resnet50, resnext50, efficientnet_b0, or MODULE:FUNCTION"),
        ("train --model nowhere:net", "No module named 'nowhere'"),
        ("train --model own_project:nett", "has no function or class 'nett'"),
        ("infer --model own_project:net --loader own_project:once", "the loader ran out"),
    ],
)
def test_a_bad_workload_is_explained(bench, arguments, expected):
    with pytest.raises(WorkloadError, match=expected):
        bench(arguments)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that finds no GPU")
def test_a_gpu_runner_never_measures_its_cpu_by_accident(bench, monkeypatch):
    monkeypatch.setenv("PACEGATE_DEVICE", "gpu")
    with pytest.raises(WorkloadError, match="finds no CUDA device"):
        bench("train")


def test_the_kit_is_python_3_9_and_needs_only_the_standard_library():
    for path in KIT.rglob("*.py"):
        allowed = {*sys.stdlib_module_names, "pacegate_bench", *({"torch", "pytest"} & {path.parent.name})}
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert (getattr(node, "module", None) or node.names[0].name).split(".")[0] in allowed, path
