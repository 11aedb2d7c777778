"""Counts, causes and traces of real benchmark processes."""

import gzip
import json
import sys

import pytest
import requests

from benchmarks.scratch import commit
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from tests.support.scene import config
from tests.support.tools import pacegate

pytestmark = pytest.mark.long

SECRET = "hf_s3cr3t/value"
# These loops run on a clock that only `spend` moves, so the verdict is certain.
CLOCK = """import os, pacegate_bench, pacegate_bench.timing
now = [0.0]
pacegate_bench.timing.perf_counter = lambda: now[0]
def spend(seconds): now[0] += seconds
"""


def compare(folder, base, head, *options):
    commit(folder, base, "base")
    commit(folder, head, "head")
    arguments = "--json", "--python", sys.executable, "--budget", "1s", *options, "--", "python bench.py"
    done = pacegate("compare", "base", "head", *arguments, cwd=folder)
    return json.loads(done.stdout), done.stderr


def places(diagnosis):
    return [(each["kind"], each["location"]["path"], each["location"]["line"]) for each in diagnosis["causes"]]


def names_in(trace):
    return {event["name"] for event in json.loads(gzip.decompress(trace))["traceEvents"]}


def test_a_build_that_passes_names_its_new_sync_in_the_heads_own_numbering_and_keeps_masked_traces(make_scene):
    bench = f"""{CLOCK}import torch, net
weight, steps = torch.ones(4, requires_grad=True), 0
for step in pacegate_bench.steps(warmup=2, count=3):
    with torch.profiler.record_function(os.environ["TOKEN"]):
        net.loss(weight).backward()
    steps += 1
    spend(1)
assert steps == 5
"""
    net = "# A model.\n\n\n\n\ndef loss(weight):\n    total = weight.sum()\n    total.item()\n    return total\n"
    job = {"benchmark": "python bench.py", "workdir": "py", "secrets": "TOKEN", "budget": "1s"}
    scene = make_scene({**config(net=job), "py/bench.py": bench, "py/net.py": net})
    scene.harness.isolation, scene.harness.secrets = Isolation.find(Grants(), NO_ENGINE), {"TOKEN": SECRET}
    scene.open("ana", {"py/net.py": net.replace("    return", "    total.cpu().tolist()\n    return")})
    scene.land({"py/net.py": "# Three\n# more\n# lines.\n" + net})
    scene.run_jobs = True
    scene.comment("ana", "/test net")

    comment = scene.said("1 more host sync a step (1 → 2)")[-1]
    assert "py/net.py:9" in comment
    assert "Profiling" not in scene.log(2)
    folder = f"{scene.harness.url}/builds/2/artifacts/2/pacegate-traces"
    base, head = (names_in(requests.get(f"{folder}/1-throughput-{side}.json.gz").content) for side in ("base", "head"))
    assert {"aten::sum", "SumBackward0", "***", "loss (py/net.py:10)"} <= base & head
    assert not any(SECRET in name for name in base | head)


def test_graph_breaks_and_recompiles_are_traced_and_counting_compiles_nothing(tmp_path):
    bench = f"""{CLOCK}import torch, net
graphs = []
def backend(graph, inputs):
    graphs.append(graph)
    return graph
for name in ("broken", "looped", "varied"):
    function = torch.compile(getattr(net, name), backend=backend)
    for step in pacegate_bench.steps(name, warmup=3):
        function(torch.ones(2), "ab"[step.number % 2])
        compiled = len(graphs) if step.number < 3 else compiled
        assert len(graphs) == compiled
        spend(1)
"""
    net = """def broken(x, mode):
    x = x.sin()
    pass  # 3
    return x.cos()
def looped(x, mode):
    for _ in range(2):
        pass  # 7
    return x.cos()
def varied(x, mode):
    pass  # 10
    return x.cos()
"""
    edits = {"pass  # 3": "print(end='')", "pass  # 7": "print(end='')", "pass  # 10": "x = x + (mode == 'a')"}
    edited = net
    for old, new in edits.items():
        edited = edited.replace(old, new)
    found, log = compare(tmp_path, {"bench.py": bench, "net.py": net}, {"net.py": edited})

    assert found["verdict"] == "pass", log
    assert {each["metric"]: places(each)[0] for each in found["diagnoses"]} == {
        "broken": ("graph_break", "net.py", 3),
        "looped": ("graph_break", "net.py", 7),
        "varied": ("recompile", "net.py", 10),
    }


def test_a_crash_while_counting_does_not_change_the_verdict(tmp_path):
    bench = f"""{CLOCK}import torch
for step in pacegate_bench.steps():
    if torch.autograd._profiler_enabled():
        os.abort()
    spend(1)
"""
    found, _ = compare(tmp_path, {"bench.py": bench}, {"README": ""})

    assert (found["verdict"], found["diagnoses"]) == ("pass", [])
    assert any("The run that counts a step failed" in note for note in found["notes"])


def test_a_jobs_files_are_those_of_a_measured_pair(make_scene):
    bench = """import json, sys
sampled = "_pacegate_sampler" in sys.modules
with open("out.txt", "w") as file:
    file.write("sampled" if sampled else "measured")
print("PACEGATE_METRIC", json.dumps({"name": "total", "value": 1, "unit": "s", "better": "lower"}))
"""
    job = {"benchmark": "python bench.py", "artifacts": "out.txt", "budget": "1s"}
    scene = make_scene({**config(net=job), "bench.py": bench}, run_jobs=True)
    scene.open("ana", {"bench.py": bench.replace('"value": 1', '"value": 50')})

    assert "Profiling total" in scene.log(1)
    assert requests.get(f"{scene.harness.url}/builds/1/artifacts/1/out.txt").text == "measured"


SCRIPT = """import json, calc
for _ in range(10**6): pass  # so that the base has samples too
calc.total(3000)
print("PACEGATE_METRIC", json.dumps({"name": "total", "value": calc.COST, "unit": "s", "better": "lower"}))
"""
CALC = "COST = 1\ndef total(count):\n    numbers = list(range(count))\n    return sum(numbers)\n"
SLOW_CALC = CALC.replace("1", "50").replace("    return", "    [sum(numbers) for _ in numbers * 3]\n    return")


def test_a_plain_script_is_sampled_in_the_copy_that_setup_installed(tmp_path):
    install = 'cp -r src/calc "$(python -c "import site; print(site.getsitepackages()[0])")"'
    base, head = {"bench.py": SCRIPT, "src/calc/__init__.py": CALC}, {"src/calc/__init__.py": SLOW_CALC}
    (folder := tmp_path / "repo" / "src").mkdir(parents=True)
    found, _ = compare(folder.parent, base, head, "--setup", install, "--traces", tmp_path / "traces")

    (diagnosis,) = found["diagnoses"]
    assert (diagnosis["per"], places(diagnosis)[0]) == ("run", ("function", "src/calc/__init__.py", 4))
    assert "total (src/calc/__init__.py:4)" in names_in((tmp_path / "traces/1-total-head.json.gz").read_bytes())


@pytest.mark.parametrize(
    "damage",
    [
        "for name in os.listdir(folder): open(f'{folder}/{name}', 'w').write('[' * 10**5)",
        "shutil.rmtree(folder); os.symlink(kept, folder)",
    ],
)
def test_a_job_that_damages_its_observations_only_loses_its_diagnosis(tmp_path, damage):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    (folder := tmp_path / "repo").mkdir()
    script = f"""{SCRIPT}import os, shutil
folder, kept = os.environ["PACEGATE_OBSERVE"], {str(kept)!r}
if os.path.exists(folder):
    {damage}
os._exit(0)
"""
    found, _ = compare(folder, {"bench.py": script, "calc.py": CALC}, {"calc.py": CALC.replace("1", "50")})

    assert (found["verdict"], found["diagnoses"]) == ("fail", [])
    assert [path.name for path in kept.iterdir()] == ["file"]
