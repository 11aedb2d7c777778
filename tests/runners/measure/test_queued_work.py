"""`pacegate_bench.steps` waits for work that is queued: with real JAX on the CPU, and with a stand-in for CUDA."""

import importlib.util
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest

from pacegate_runner.formats import native
from pacegate_runner.workspace.python import KIT
from tests.support.tools import ROOT, clean_environment, require


def alone(script, **variables):
    environment = clean_environment(PYTHONPATH=str(KIT.parent), **variables)
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


def output_of(script, **variables):
    done = alone(script, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def driver_path(tmp_path_factory):
    require(shutil.which("cc"), "a C compiler")
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    source = ROOT / "tests/support/cuda_driver.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", path, source], check=True)
    return path


@pytest.fixture
def with_cuda(driver_path):
    """The start of a script whose clock moves only as its kernels finish."""
    return f"""
import ctypes, pacegate_bench.timing
cuda = ctypes.CDLL({str(driver_path)!r})
def value(name): return ctypes.c_int.in_dll(cuda, name).value
pacegate_bench.timing.perf_counter = lambda: value("clock_ms") / 1000
"""


def test_kernels_on_every_used_gpu_count_and_no_other_gpu_is_touched(with_cuda):
    script = """
for step in pacegate_bench.steps(count=10):
    cuda.launch(0, 900 if step.number < 5 else 15); cuda.launch(2, 5)
assert (value("contexts_created"), cuda.held()) == (2, 2)
"""
    assert [metric.value for metric in native.read(output_of(with_cuda + script))] == [pytest.approx(50)]


def test_cupy_on_rocm_is_waited_for():
    script = """
import sys, types
import pacegate_bench
queued = []
sys.modules["cupy.cuda.runtime"] = types.SimpleNamespace(is_hip=True, deviceSynchronize=queued.clear)
for step in pacegate_bench.steps(count=3, warmup=0):
    queued.append(step.number)
print("left:", queued)
"""
    assert "left: []" in output_of(script)


def test_a_kernel_that_faults_ends_the_benchmark_without_a_result(with_cuda):
    done = alone(with_cuda + "for step in pacegate_bench.steps(count=3, warmup=0): cuda.launch(1, -1)")
    assert "cuCtxSynchronize gave CUDA_ERROR_ILLEGAL_ADDRESS" in done.stderr
    assert (done.returncode, done.stdout) == (1, "")


def test_a_loop_neither_loads_nor_initialises_the_driver(driver_path):
    script = """
import ctypes, pacegate_bench
list(pacegate_bench.steps("unloaded", count=1))
assert "libcuda" not in open("/proc/self/maps").read()
cuda = ctypes.CDLL("libcuda.so.1")
list(pacegate_bench.steps("loaded", count=1))
assert not ctypes.c_int.in_dll(cuda, "is_initialized").value
"""
    assert len(native.read(output_of(script, LD_LIBRARY_PATH=str(driver_path.parent)))) == 2


@pytest.mark.long
def test_a_slower_kernel_fails_the_gate_and_turns_have_ten_steps(gate, with_cuda, tmp_path):
    script = """
cuda.launch(0, 7)
for step in pacegate_bench.steps(count=20):
    with open(os.environ["SHARED"] + "/clocks", "a") as file:
        print(SIDE, value("clock_ms"), file=file)
    cuda.launch(0, LENGTH)
"""
    result = gate(with_cuda + script, "LENGTH = 20", "LENGTH = 25")

    assert (result.passed, [metric.change for metric in result.metrics]) == (False, [pytest.approx(-0.2)])
    clocks = [int(line[5:]) for line in (tmp_path / "clocks").read_text().splitlines() if line.startswith("base")]
    assert clocks[:25] == [7] * 5 + [107] * 10 + [307] * 10


@pytest.mark.parametrize(
    ("variables", "preallocates"),
    [
        ({}, "None"),
        ({"PACEGATE_TURNS": "socket"}, "false"),
        ({"PACEGATE_TURNS": "socket", "XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true"),
        ({"PACEGATE_TURNS": "socket", "XLA_PYTHON_CLIENT_MEM_FRACTION": ".9"}, "None"),
    ],
)
def test_under_a_runner_jax_allocates_on_demand_unless_its_memory_is_configured(variables, preallocates, monkeypatch):
    for name in [name for name in os.environ if name.startswith("XLA_")]:
        monkeypatch.delenv(name)
    script = "import os, pacegate_bench; print(os.environ.get('XLA_PYTHON_CLIENT_PREALLOCATE'))"
    assert output_of(script, **variables).strip() == preallocates


@pytest.fixture
def with_jax():
    """The start of a script with a step that takes far longer to compute than to queue, on two devices."""
    require(importlib.util.find_spec("jax"), "jax")
    return """
import os, pacegate_bench
os.environ |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
import jax, numpy
square = jax.jit(lambda matrix: jax.numpy.tanh(matrix @ matrix))
"""


@pytest.mark.long
def test_jax_has_finished_when_a_loop_ends_even_if_the_loop_dropped_its_results(with_jax):
    script = """
# JAX does not list a result that was dropped. These are kept, to be asked afterwards, but not listed either.
from jax.extend.backend import get_backend
type(get_backend()).live_arrays = lambda backend: []
mesh = jax.sharding.Mesh(jax.devices(), ("rows",))
sharded = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("rows"))
for name, place, context in [
    ("first device", jax.devices()[0], lambda: jax.transfer_guard("disallow_explicit")),
    ("second device", jax.devices()[1], jax.disable_jit),
    ("both devices", sharded, lambda: jax.set_mesh(mesh)),
]:
    matrix, results = jax.device_put(numpy.ones((800, 800), "float32"), place), []
    with context():
        for step in pacegate_bench.steps(name, count=8, warmup=1):
            results.append(square(matrix))
    assert all(result.is_ready() for result in results), name
"""
    assert len(native.read(output_of(with_jax + script))) == 3


@pytest.mark.long
def test_a_loop_does_not_start_jax(with_jax):
    output_of(with_jax + "list(pacegate_bench.steps(count=1)); assert not jax._src.xla_bridge._backends")


@pytest.mark.long
def test_jax_takes_turns_and_has_nothing_queued_when_one_ends(gate, with_jax):
    script = """
matrix = result = jax.numpy.ones((500, 500))
for step in pacegate_bench.steps(count=20):
    if step.number in (5, 15):
        assert result.is_ready()
    result = square(matrix); spend(2)
"""
    result = gate(with_jax + script, budget=timedelta(seconds=1))
    assert (result.problem, result.notes) == (None, ()), result.log_tail
