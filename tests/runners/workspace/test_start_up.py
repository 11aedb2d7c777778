"""What one side's benchmark processes keep for each other, and what each has to do again."""

import importlib.util
import os
import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest

from pacegate_runner.measure.gate import Gate
from pacegate_runner.protocol import Benchmark, JobSpec
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.isolation import Grants
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython
from pacegate_runner.workspace.sandbox import open_sandbox
from pacegate_runner.workspace.start_up import Timed
from tests.support.tools import require, write_files

INDUCTOR = "tmp/torchinductor_ana"
# Says whether importing a module of the machine's had to compile it.
IMPORTS = """
import sys
compiled = []
sys.addaudithook(lambda event, details: event == "compile" and compiled.append(str(details[1])))
import library
print("compiled" if library.__file__ in compiled else "loaded", library.VALUE)
"""


@pytest.fixture(scope="module")
def machine():
    return Machine(MachinePython.find(sys.executable), (), ("*",))  # as in `pacegate compare`


@pytest.fixture
def sides(machine):
    with ExitStack() as stack:

        def make(script="", env=None, on=machine, log=lambda text: None):
            root, watchdog = stack.enter_context(job_folder(None)), Watchdog(log, 600)
            sandbox = open_sandbox(on, JobSpec(name="job", benchmark=Benchmark(command="")), root, watchdog)
            made = [Side(name, root, on, env or {}, watchdog, sandbox) for name in ("base", "head")]
            for side in made:
                (side.checkout / "bench.py").write_text(script)
                side.start_up.timed = Timed.LOOPS
            return made

        yield make


def run(side, command="python bench.py"):
    with side.start(command, keep=True) as process:
        status = process.wait()
    assert status == 0, process.output
    return process.output.strip()


def files_in(side):
    return {str(path.relative_to(side.folder)) for part in ("home", "tmp") for path in (side.folder / part).rglob("*")}


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "site", {"library.py": "VALUE = 1"})))
    return tmp_path / "site/library.py"


def test_each_side_keeps_its_own_bytecode_of_the_machines_modules(sides, library):
    base, head = sides(IMPORTS)
    assert [run(base), run(base), run(head)] == ["compiled 1", "loaded 1", "compiled 1"]
    assert list(library.parent.iterdir()) == [library]
    library.write_text("VALUE = 22")
    assert run(base) == "compiled 22"


@pytest.mark.long
@pytest.mark.parametrize(("timed", "second"), [(Timed.LOOPS, "loaded 1"), (Timed.START_UP, "compiled 1")])
def test_bytecode_of_a_read_only_folder_is_kept_unless_start_up_is_timed(
    sides, library, sandboxing_machine, timed, second
):
    isolation = replace(sandboxing_machine.isolation, grants=Grants(mounts=(library.parent,)))
    base, _ = sides(IMPORTS, {"PYTHONPATH": str(library.parent)}, replace(sandboxing_machine, isolation=isolation))
    base.start_up.timed = timed
    assert [run(base), run(base)] == ["compiled 1", second]


@pytest.mark.long
def test_installed_bytecode_is_used_and_a_job_may_forbid_more(sides, library):
    base, head = sides(IMPORTS, {"PYTHONDONTWRITEBYTECODE": "1"})
    assert [run(base), run(base)] == ["compiled 1", "compiled 1"]
    assert os.system(f"{sys.executable} -m compileall -q {library}") == 0
    assert run(head) == "loaded 1"


@pytest.mark.long
def test_the_machines_cache_folders_are_not_shared_but_the_jobs_are_respected(sides, monkeypatch):
    for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, "/shared")
    base, _ = sides(env={"TRITON_CACHE_DIR": "ours", "JAX_COMPILATION_CACHE_DIR": "ours too"})
    seen = dict(line.partition("=")[::2] for line in run(base, "env").splitlines())
    assert not {"TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH"} & seen.keys()
    assert (seen["TRITON_CACHE_DIR"], seen["JAX_COMPILATION_CACHE_DIR"]) == ("ours", "ours too")
    assert (seen["XDG_CACHE_HOME"], seen["TORCH_EXTENSIONS_DIR"]) == (
        "/shared",
        f"{seen['HOME']}/.cache/torch_extensions",
    )
    base.set_up('test -z "$TORCHINDUCTOR_CACHE_DIR"')


def test_choices_go_and_code_stays_and_no_link_is_followed(sides, tmp_path):
    base, _ = sides()
    code = {f"{INDUCTOR}/ab/k.so", f"{INDUCTOR}/triton/0/K/k.cubin", "home/.triton/cache/K/k.cubin"}
    choices = {f"{INDUCTOR}/ab/k.best_config", "home/.triton/cache/K/k.autotune.json"}
    graphs = {f"{INDUCTOR}/fxgraph/ab/graph", f"{INDUCTOR}/aotautograd/graph"}
    write_files(base.folder, dict.fromkeys(code | choices | graphs, ""))
    outside = write_files(tmp_path, {"ab/k.best_config": "", "k.best_config": ""})
    (base.folder / "tmp/torchinductor_link").symlink_to(outside)
    (base.folder / INDUCTOR / "cd").symlink_to(outside)
    base.start_up.prepare()
    assert files_in(base) & (code | choices | graphs) == code | graphs
    assert len(list(outside.rglob("*.best_config"))) == 2
    write_files(base.folder, {f"{INDUCTOR}/cache/timings": ""})
    base.start_up.prepare()
    assert files_in(base) & (code | graphs | {f"{INDUCTOR}/cache/timings"}) == code


# Compiles for 8 s, by its own account, unless an earlier process has left the result. Setup has left another file.
COMPILES = """
import os, pathlib, pacegate_bench
cache = pathlib.Path(os.environ["HOME"], ".triton/cache")
assert (cache / "from-setup").exists()
pacegate_bench.report(os.environ["NAME"], 1 if (cache / "kernel").exists() else 8, unit="s", better="lower")
(cache / "kernel").mkdir(exist_ok=True)
"""


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("compile_time", {}, (8, 8, 8)),
        ("anything", {"wall_time": True}, (8, 8, 8)),
        ("anything", {}, (8, 1, 8)),
        ("compile_time", {"metrics": {"compile_time": {"gate": False}}}, (8, 1, 1)),
    ],
)
def test_a_metric_of_start_up_stays_cold_on_both_sides(sides, machine, name, keys, expected):
    base, head = sides(COMPILES, {"NAME": name})
    for side in (base, head):
        side.start_up.timed = Timed.UNKNOWN
        write_files(side.folder, {"home/.triton/cache/from-setup": ""})
    pairs = Gate(Benchmark.model_validate({"command": "python bench.py", **keys}), base, head, machine).pairs
    seen = [pairs.next(None) for _ in expected]
    assert tuple(pair.base[name].value for pair in seen) == tuple(pair.head[name].value for pair in seen) == expected


# Only a garbage collection finalizes an object in a cycle. This finalizer seems to be torch's.
CYCLE = """
import os, shelve
class Holder:
    __module__ = "torch.utils"
    def __del__(self): print("collected")
holder = Holder()
holder.itself = holder
"""


@pytest.mark.long
def test_the_last_collections_are_skipped_only_if_nothing_depends_on_them(sides):
    def ending(more="", timed=Timed.LOOPS):
        base, _ = sides(CYCLE + more)
        base.start_up.timed = timed
        return run(base)

    assert ending() == ""
    assert ending(timed=Timed.START_UP) == ending(timed=Timed.OTHER) == "collected"
    assert ending("Holder.__module__ = __name__") == "collected"
    assert ending("kept = shelve.Shelf({})") == "collected"
    assert ending("kept = open('out', 'w')") == "collected"
    assert ending("kept = open(1, 'w', closefd=False)") == "collected"
    assert ending("kept = os.open('out', os.O_CREAT | os.O_WRONLY)") == "collected"
    assert ending("next(kept := (each for each in 'ab'))") == "collected"


AUTOTUNES = """
import torch
layer = torch.nn.Linear(64, 64).eval()
with torch.no_grad():
    torch.compile(layer, options={"max_autotune": True, "freezing": True})(torch.ones(32, 64))
"""


@pytest.mark.long
def test_each_process_autotunes_again_with_the_real_inductor(sides):
    require(importlib.util.find_spec("torch"), "torch")
    quicker = {"TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0", "TORCHINDUCTOR_VEC_ISA_OK": "1"}
    base, _ = sides(AUTOTUNES, quicker | {"TORCHINDUCTOR_FREEZING": "1"})
    assert "AUTOTUNE" in run(base)
    built = {path: path.stat().st_mtime_ns for path in base.folder.glob("tmp/torchinductor_*/??/*.so")}
    assert "AUTOTUNE" in run(base)
    assert built
    assert built == {path: path.stat().st_mtime_ns for path in built}
