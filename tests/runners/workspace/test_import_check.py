"""A benchmark must load its own side's copy of the project."""

import os
import subprocess
import sys
import venv
from dataclasses import replace

import pytest

from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.python import MachinePython
from tests.support.podman import WITH_PYTHON
from tests.support.tools import write_files

# Stands for pip, which takes seconds: `install.py PACKAGE SITE [URL]` leaves what pip would.
INSTALL = """
import json, shutil, sys
from pathlib import Path
package, site = map(Path, sys.argv[1:3])
shutil.copytree(package, site / "toylib", dirs_exist_ok=True)
(info := site / "toy_dist-2.0.dist-info").mkdir()
(info / "RECORD").write_text("toylib/__init__.py,,\\n")
for url in sys.argv[3:]:
    (info / "direct_url.json").write_text(json.dumps({"url": url}))
"""
REPORT = """print('PACEGATE_METRIC {"name": "step", "unit": "ms", "value": %d}' % toylib.COST)\n"""
PROJECT = {
    "pyproject.toml": '[project]\nname = "Toy.Dist"\n',
    "src/toylib/__init__.py": "COST = 1\n",
    "bench/run.py": "import toylib\n" + REPORT,
    "tools/install.py": INSTALL,
}
SLOWER = {"src/toylib/__init__.py": "COST = 5\n"}
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
OWN_SITE = f"$VIRTUAL_ENV/{SITE}"
RUN = "python bench/run.py"
OLD = "mkdir -p old/toylib; echo 'COST = 1' >old/toylib/__init__.py"
RELEASE = f"{OLD}; python tools/install.py old/toylib"


@pytest.fixture
def machine(workshop, tmp_path):
    """The folder of the machine's Python, which has nothing installed but a module named pip."""
    venv.create(folder := tmp_path / "machine", symlinks=True)
    write_files(folder / SITE, {"pip.py": ""})
    workshop.machine = replace(workshop.machine, python=MachinePython.find(str(folder / "bin/python")))
    return folder


@pytest.fixture
def released(machine, tmp_path):
    """The machine has a release of the project."""
    release = write_files(tmp_path / "release", {"__init__.py": "COST = 1\n"})
    subprocess.run([sys.executable, "-c", INSTALL, release, machine / SITE], check=True)
    return machine


@pytest.fixture
def measure(workshop, machine):
    """Runs a head that is five times slower than the release."""

    def measure(command=RUN, setup="true", files=PROJECT, change=SLOWER, compares=False, **keys):
        workshop.land(files)
        workshop.propose(change)
        benchmark = Benchmark(command=command, compares=compares)
        done = workshop.run(setup=setup, benchmark=benchmark, **keys)
        print(done.log)
        return done.problem or done.result.metrics[0].head

    return measure


@pytest.mark.parametrize(("python", "sandboxed"), [("python -I", True), ("{machine}/bin/python", False)])
def test_the_machines_copy_is_named(measure, released, python, sandboxed):
    problem = measure(f"{python.format(machine=released)} bench/run.py", sandboxed=sandboxed)
    assert problem.startswith("the head's benchmark did not run the head's code")
    assert f"toy_dist 2.0 from the machine's own Python, at {released / SITE}/toylib." in problem


# The setup, the command, and how the copy is named.
OTHER_COPIES = {
    "index": (f"{RELEASE} {OWN_SITE}", RUN, f"from a package index, at /pacegate/python/{SITE}/toylib"),
    "url": (f"{RELEASE} {OWN_SITE} https://ana:hunter2@example.test/t.whl", RUN, "from https://example.test/t.whl,"),
    "downloaded": (f"touch toy_dist-2.0-py3-none-any.whl; {RELEASE} {OWN_SITE}", RUN, "from a package index"),
    "stale build": (f"{RELEASE} {OWN_SITE} file://$PWD", RUN, "as installed from /pacegate/checkout,"),
    "target": (f"{RELEASE} deps", f"PYTHONPATH=deps {RUN}", "at /pacegate/checkout/deps/toylib"),
    "old commit": (OLD, f"PYTHONPATH=old {RUN}", "from /pacegate/checkout/old/toylib"),
    "compiled": (f"python tools/install.py src/toylib {OWN_SITE}; touch {OWN_SITE}/toylib/c.so", RUN, "package index"),
    "tox": (
        f"python -m venv --without-pip .tox/py; {RELEASE} .tox/py/{SITE}",
        "env -i .tox/py/bin/python -I bench/run.py",
        "at /pacegate/checkout/.tox/py/",
    ),
    "new venv": ("true", f"python -m venv --without-pip ~/e; {RELEASE} ~/e/{SITE}; ~/e/bin/{RUN}", "/pacegate/home/e/"),
    "after its own": (f"{RELEASE} {OWN_SITE}", f"(cd src; python -c 'import toylib'); {RUN}", "from a package index"),
    "crashes": (f"{RELEASE} {OWN_SITE}", "python -c 'from toylib import new'", "from a package index"),
}


@pytest.mark.long
@pytest.mark.parametrize(("setup", "command", "said"), OTHER_COPIES.values(), ids=OTHER_COPIES)
def test_another_copy_in_the_sides_own_folders_is_named(measure, setup, command, said):
    assert said in measure(command, setup)


@pytest.mark.long
def test_an_environment_that_the_first_run_makes_is_watched_in_the_second(measure):
    make = f"[ -e ~/e ] || {{ python -m venv --without-pip ~/e; {RELEASE} ~/e/{SITE}; }}"
    assert "the head's benchmark" in measure(f"{make}; env -i ~/e/bin/{RUN}", compares=True)


def test_a_base_that_loads_the_heads_checkout_does_not_count_as_broken(measure):
    problem = measure(f"PYTHONPATH=../../head/checkout/src {RUN}", compares=True, sandboxed=False)
    assert problem.startswith(
        "the base's benchmark did not run the base's code: it loaded toylib from the other side's"
    )


@pytest.mark.long
@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": ""},
        {"pyproject.toml": "", "setup.py": 'setup(packages=find("src"),\n name="toy-dist")'},
        {"pyproject.toml": "", "src/setup.cfg": "[metadata]\nname = toy-dist"},
    ],
    ids=["not packaged", "setup.py", "in a subfolder"],
)
def test_the_project_is_known_however_it_is_packaged(measure, released, files):
    assert "from the machine's own Python" in measure(files=PROJECT | files)


def test_the_project_is_known_in_a_namespace_and_when_only_a_harness_imports_it(measure, machine):
    files = {"pyproject.toml": PROJECT["pyproject.toml"], "src/acme/toylib/__init__.py": "COST = 1"}
    installed = {"acme/toylib/__init__.py": "COST = 1", "toy_dist-2.0.dist-info/RECORD": "acme/toylib/__init__.py,,"}
    write_files(machine / SITE, installed | {"harness.py": "from acme import toylib\n" + REPORT})
    assert f"at {machine / SITE}/acme/toylib." in measure("python -m harness", files=files, change={"a": ""})


@pytest.mark.long
@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("true", f"PYTHONPATH=src {RUN}"),
        (f"python tools/install.py src/toylib {OWN_SITE}", RUN),
        (f"python tools/install.py src/toylib {OWN_SITE} file://$PWD; touch {OWN_SITE}/toylib/fast.so", RUN),
        (
            f"touch ~/toy_dist-2.0-cp3-abi3-any.whl; python tools/install.py src/toylib {OWN_SITE}\n"
            f"cd {OWN_SITE}/toylib; touch fast.so generated.py; echo 'BUILT = True' >>__init__.py",
            RUN,
        ),
        ("cp -r src build; echo 'BUILT = True' >>build/toylib/__init__.py", f"PYTHONPATH=build {RUN}"),
        ("cd src; python -m zipfile -c ../all.zip toylib", f"PYTHONPATH=all.zip {RUN}"),
    ],
    ids=["in-place", "same-files", "installed", "from-a-wheel", "built", "zipped"],
)
def test_a_copy_made_from_the_checkout_is_measured(measure, released, setup, command):
    assert measure(command, setup) == 5


def test_a_copy_that_another_import_hook_loads_is_named(measure, released):
    hook = "import sys, importlib.machinery as m; sys.meta_path.insert(0, m.PathFinder); import toylib"
    files = PROJECT | {"bench/run.py": f"{hook}; del sys.meta_path[0]; import json\n{REPORT}"}
    assert "from the machine's own Python" in measure(files=files)


@pytest.mark.parametrize("harness", ["python -m harness", "python tools/harness.py"])
def test_a_harness_may_use_another_copy(measure, released, harness):
    text = f"import os, toylib\nos.system('PYTHONPATH=src {RUN}')"
    write_files(released / SITE, {"harness.py": text})
    assert measure(harness, files=PROJECT | {"tools/harness.py": text}) == 5


@pytest.mark.parametrize("manifest", [PROJECT["pyproject.toml"], ""], ids=["packaged", "not packaged"])
def test_packages_that_only_share_a_name_or_are_vendored_raise_no_alarm(measure, machine, manifest):
    names = "tests", "benchmarks", "utils", "docs", "datasets", "six"
    packages = {f"{name}/__init__.py": "def load(): ..." for name in names}
    write_files(machine / SITE, packages | {"other-1.dist-info/RECORD": ",,\n".join([*packages, ""])})
    files = PROJECT | packages | {"pyproject.toml": manifest, "bench/others.py": f"import {', '.join(names)}"}
    assert measure(f"python bench/others.py; PYTHONPATH=src {RUN}", files=files) == 5


def test_a_benchmark_need_not_import_the_project(measure, released):
    write_files(released / SITE, {"datasets/__init__.py": "def load_dataset(): ..."})
    script = "import datasets, importlib.util; importlib.util.find_spec('toylib')\nclass toylib: COST = 3\n" + REPORT
    files = {"pyproject.toml": "", "datasets/__init__.py": "class Faces(): ...", "bench/run.py": script}
    assert measure(files=PROJECT | files) == 3


def test_the_jobs_own_sitecustomize_still_runs(measure):
    files = PROJECT | {"src/sitecustomize.py": "import toylib; toylib.COST += 2"}
    assert measure(files=files, env={"PYTHONPATH": "src"}) == 7


def test_no_link_leads_the_runner_to_write_outside_a_side(measure, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    assert "left no place" in measure(setup=f"ln -s {outside} $VIRTUAL_ENV/pacegate")
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("is_in_the_machines_python", [True, False])
def test_asvs_existing_environment_is_the_sides(measure, machine, tmp_path, monkeypatch, is_in_the_machines_python):
    """This asv does what the real one does: it starts its own `sys.executable`, which needs asv_runner."""
    home = machine if is_in_the_machines_python else tmp_path / "pipx"
    venv.create(home, symlinks=True)
    main = "import os, sys; os.execv(sys.executable, [sys.executable, 'bench/run.py'])"
    write_files(home / SITE, {"asv/__init__.py": "", "asv/__main__.py": main, "asv_runner.py": ""})
    write_files(home, {"bin/asv": f"#!{home}/bin/python\nimport asv.__main__"}).joinpath("bin/asv").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    files = PROJECT | {"bench/run.py": "import asv_runner, toylib\n" + REPORT}
    install = f"python tools/install.py src/toylib {OWN_SITE} file://$PWD"
    assert measure("asv run -E existing", install, files, sandboxed=False) == 5


@pytest.mark.long
def test_a_copy_outside_the_side_is_named_in_an_image(measure, podman):
    copy = "import os; os.mkdir('/dev/shm/toylib'); open('/dev/shm/toylib/__init__.py', 'w').write('COST = 1')"
    command = f'python -c "{copy}"; PYTHONPATH=/dev/shm {RUN}'
    assert "toylib from /dev/shm/toylib" in measure(command, image=WITH_PYTHON)


@pytest.mark.parametrize("sandboxed", [True, False])
@pytest.mark.parametrize("init_files", [(), ("bot/__init__.py", "runners/__init__.py")])
def test_a_projects_own_bot_and_runners_are_measured_in_a_python_that_has_pacegate(workshop, init_files, sandboxed):
    script = "import bot.work, runners.train, pacegate_bench; "
    script += "pacegate_bench.report('step', bot.work.A * runners.train.B, unit='ms', better='lower')"
    workshop.land({"bot/work.py": "A = 1", "runners/train.py": "B = 3", **dict.fromkeys(init_files, "")})
    workshop.propose({"bot/work.py": "A = 5"})
    done = workshop.run(benchmark=Benchmark(command=f'python -c "{script}"', compares=False), sandboxed=sandboxed)
    assert (done.problem, [metric.head for metric in done.result.metrics]) == (None, [15])


def test_a_job_has_the_kit_when_its_folder_is_inside_the_working_tree(workshop, machine):
    workshop.machine = replace(workshop.machine, working_tree=workshop.work_dir)
    assert workshop.run("python -c 'import pacegate_bench'", sandboxed=False).problem is None
