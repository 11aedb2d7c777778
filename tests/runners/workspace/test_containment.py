"""Jobs in bubblewrap. Each probe also runs without it, to show that it can succeed."""

import errno
import os
import platform
import socket
import tracemalloc
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from pacegate.playground.github.bare import Entry
from pacegate_runner.protocol import BASE_ALONE, Benchmark, JobSpec
from pacegate_runner.workspace import bubblewrap
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from pacegate_runner.workspace.process import JobProblem, Process, Watchdog
from pacegate_runner.workspace.sandbox_limits import SandboxLimits
from tests.support.probes import check_that_the_gate_works, daemon, kill_a_runner_in_mid_job, marked, new_mark
from tests.support.tools import ROOT, write_files
from tests.support.waiting import eventually

MB = 2**20


def test_a_job_finds_only_what_it_is_granted(workshop, tmp_path, monkeypatch):
    """Every private path is inside a mounted folder, which is the hardest case."""
    planted = ("token", "home/.netrc", "cache/mirror", "service/pacegate.db", "home/data/granted", "granted")
    write_files(tmp_path, {name: f"planted {name}\n" for name in planted})
    tmp_path.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PACEGATE_DATA_DIR", str(tmp_path / "service"))
    workshop.machine = replace(workshop.machine, cache_dir=tmp_path / "cache")
    workshop.grant(mounts=(tmp_path, tmp_path / "home/data"), hidden=(tmp_path / "token",))
    files = " ".join(f"{tmp_path}/{name}" for name in planted)
    probe = f"""set +e; exec 2>/dev/null; cat {files} {workshop.work_dir}/*/base/checkout/side
        grep -aho 'planted variable' /proc/$NEIGHBOUR/environ; touch {tmp_path}/written && echo wrote; exit 0"""
    keys = {"setup": f"if grep -q head side; then {probe}; fi", "benchmark": Benchmark(command="false")}
    with Process(
        ["tail", "-f", "/dev/null"], tmp_path, {"TOKEN": "planted variable"}, Watchdog(print, 60)
    ) as neighbour:
        keys["env"] = {"NEIGHBOUR": str(neighbour.tree.root)}
        inside, outside = (set(workshop.run(sandboxed=each, **keys).lines) for each in (True, False))

    found = {f"planted {name}" for name in (*planted, "variable")} | {"base", "wrote"}
    assert outside & found == found
    assert inside & found == {"planted granted", "planted home/data/granted"}


def test_a_key_is_not_inherited_for_being_named_like_a_setting(sandboxing_machine, monkeypatch):
    for name in (names := {"NVIDIA_TF32_OVERRIDE", "NVIDIA_API_KEY", "PIP_INDEX_TOKEN"}):
        monkeypatch.setenv(name, "1")
    assert names & sandboxing_machine.environment().keys() == {"NVIDIA_TF32_OVERRIDE"}
    assert "NVIDIA_API_KEY" in replace(sandboxing_machine, pass_env=("NVIDIA_API_KEY",)).environment()


def test_a_job_has_no_capabilities_and_little_of_the_system(workshop, tmp_path):
    write_files(tmp_path / "data", {"roots": "root's\n"}).joinpath("roots").chmod(0o600)
    workshop.grant(mounts=(tmp_path / "data",))
    python = workshop.machine.python.paths()  # the folders on the way to it are there, with nothing else in them
    places = ("/etc/shadow", "/var/lib", "/home", "/run", Path.home() / ".profile", ROOT / "README.md")
    private = " ".join(str(each) for each in places if not any(path.is_relative_to(each) for path in python))
    probe = f"""set +e; exec 2>/dev/null; cat {tmp_path}/data/roots; id -un; grep -E '^(CapEff|NoNew)' /proc/self/status
        for place in {private}; do test -e $place && echo sees $place; done
        for place in / /dev /usr /pacegate/kit /dev/shm /tmp ~ . $VIRTUAL_ENV; do test -w $place && echo $place; done
        stat -f -c '%b %S' /dev/shm"""
    *lines, shared_memory = workshop.run(probe, shm_bytes=8 * MB).lines

    assert lines == [
        *["root's"] * (os.geteuid() != 0),
        *("pacegate", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"),
        *("/dev/shm", "/tmp", "/pacegate/home", ".", "/pacegate/python"),
    ]
    assert shared_memory == f"{8 * MB // 4096} 4096"


def test_a_trusted_job_has_the_network_as_granted_and_ranks_can_always_meet(workshop):
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"(: </dev/tcp/127.0.0.1/{server.getsockname()[1]}) 2>/dev/null && echo reached || echo refused"
        ranks = (
            "import socket as s; own = s.create_server((s.gethostname(), 0)); s.create_connection(own.getsockname())"
        )
        assert workshop.run(probe, setup=probe, sandboxed=False).lines == ["reached", "reached"]
        done = workshop.run(f"{probe}; python -c '{ranks}'", setup=probe, trusted=True)
        assert (done.problem, done.lines) == (None, ["reached", "refused"])
        for network, answer in (("never", "refused"), ("always", "reached")):
            workshop.grant(network=network)
            assert workshop.run(probe, setup=probe, trusted=True).lines == [answer, answer]
            assert workshop.run(probe, setup=probe).lines == ["refused", "refused"]


def test_an_untrusted_job_has_no_keyring_vsock_or_io_uring(workshop):
    """Each call has arguments that the kernel rejects, so it does nothing even where it is let through."""
    keyctl = {"x86_64": 250, "aarch64": 219}.get(platform.machine()) or pytest.skip("no filter on this architecture")
    calls = f"""import ctypes, socket
libc = ctypes.CDLL(None, use_errno=True)
calls = (libc.syscall, {keyctl}, 999), (libc.syscall, 425, 0, None), (libc.socket, socket.AF_VSOCK, 99, 0)
for call, *arguments in calls:
    print(call(*arguments), ctypes.get_errno())"""
    untrusted, trusted = (
        workshop.run('python -c "$CALLS"', env={"CALLS": calls}, trusted=each) for each in (False, True)
    )

    assert untrusted.lines == [f"-1 {errno.ENOSYS}"] * 3
    assert trusted.lines[2] == f"-1 {errno.EINVAL}"


def test_variables_reach_the_job_alone_and_search_paths_compose(workshop, monkeypatch):
    workshop.propose(
        {"src/tool": Entry("100755", b"#!/bin/sh\necho tool"), "src/own.py": "", "link": Entry("120000", b"src")}
    )
    variables = {
        "SECRET": "it's $(a)\nsecret",
        "LD_PRELOAD": "/absent.so",
        "PATH": ".",
        "PYTHONPATH": "$PYTHONPATH:lib",
    }
    started, start = [], Process.__init__
    monkeypatch.setattr(Process, "__init__", lambda *call, **keys: (started.append(call), start(*call, **keys))[1])
    probe = """unset LD_PRELOAD; echo "$SECRET"; pwd; tool; echo $PYTHONPATH; python -c 'import own, pacegate_bench'"""
    done = workshop.run(probe, variables=variables, workdir="link")

    assert done.problem is None, done.log
    assert "/absent.so" in done.lines[0]
    assert done.lines[1:] == ["it's $(a)", "secret", "/pacegate/checkout/src", "tool", "/pacegate/kit:lib"]
    assert [call for call in started if "secret" in str(call[1:4]) or "absent" in str(call[1:4])] == []


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"run": "exit 139"}, "the command exited with status 139"),
        ({"run": "kill -SEGV $$"}, "the command was killed by signal 11 (Segmentation fault)"),
        ({"run": "true", "workdir": "out"}, "its workdir, out, is not a folder inside the checkout"),
        ({"run": "true", "env": {"a.b": ""}}, "the variable 'a.b' has a name or a value that a shell cannot take"),
        ({"run": "true", "cache": ("~/../x",)}, "its cache, ~/../x, is neither below the checkout nor below ~/"),
    ],
)
def test_problems_are_worded_as_they_happened(workshop, keys, problem):
    workshop.propose({"out": Entry("120000", b"/usr")})
    assert workshop.run(**keys).problem == problem


def test_no_child_outlives_its_job_or_a_killed_runner(workshop):
    mark = new_mark()
    assert workshop.run(daemon(mark)).problem is None
    assert marked(mark) == []
    assert kill_a_runner_in_mid_job(workshop, JobSpec(name="job")) == []

    workshop.run(daemon(mark), sandboxed=False)
    (survivor,) = marked(mark)
    survivor.kill()


def test_a_jobs_folder_goes_even_when_a_cluster_signals_every_process(tmp_path):
    with job_folder(tmp_path) as folder:
        children = psutil.Process().children()  # a new one's command line is empty for a moment
        (sweeper,) = eventually(lambda: [child for child in children if str(folder) in str(child.cmdline())])
        sweeper.terminate()
    assert not folder.exists()


def test_memory_and_processes_are_capped_and_the_next_job_runs(workshop, monkeypatch):
    monkeypatch.setattr("pacegate_runner.workspace.sandbox_limits._PAUSE_SECONDS", 0)
    workshop.grant(memory_bytes=40 * MB)
    too_much, forever = "it used more than its memory limit of 40 MB", "tail -f /dev/null"
    hoard = "python -c 'import signal; hoard = b\"x\" * 50 * 2**20; signal.pause()'"
    done = workshop.run(hoard, memory_bytes=1000 * MB)
    assert (done.problem, "This runner allows 40 MB of memory" in done.log) == (too_much, True)
    assert workshop.run(f"head -c 45M /dev/zero >/dev/shm/x; {forever}", shm_bytes=99 * MB).problem == too_much

    monkeypatch.setattr("pacegate_runner.workspace.sandbox_limits.PROCESS_LIMIT", 10)
    done = workshop.run(f"for each in $(seq 11); do {forever} & done; wait")
    assert done.problem == "it had more than the limit of 10 processes and threads"

    # As CUDA reserves address space, and a loader's workers share their parent's pages.
    frugal = """import mmap, os, signal
reserved, hoard = mmap.mmap(-1, 2**33, prot=0), b"x" * 15 * 2**20
if os.fork() and os.fork() and os.fork(): print("forked")
signal.pause()"""
    looks = []

    def stop_after_a_look(self):
        looks.append(measure(self))
        if len(self._statuses()) == 4:
            raise JobProblem("seen")
        return looks[-1]

    measure = SandboxLimits._exact_memory
    monkeypatch.setattr(SandboxLimits, "_exact_memory", stop_after_a_look)
    assert workshop.run(f"python -c '{frugal}'").problem == "seen"
    assert 15 * MB < max(looks) < 40 * MB


def test_a_flood_costs_the_runner_no_more_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("pacegate_runner.workspace.process.OUTPUT_LIMIT", MB)
    tracemalloc.start()
    with Process(["head", "-c", "100M", "/dev/zero"], tmp_path, os.environ, Watchdog(len, 60), keep=True) as process:
        process.wait()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 3 * MB
    with pytest.raises(JobProblem, match="printed more than the limit"):
        _ = process.output


def test_a_flood_of_the_init_shells_stderr_ends_with_the_job(workshop):
    done = workshop.run("head -c 3M /dev/zero >/proc/1/fd/2 || true; echo >/proc/1/fd/2 || true; echo over; exit 3")
    assert (done.problem, done.lines[-1]) == ("the command exited with status 3", "over")


def test_the_gate_interleaves_in_bubblewrap(workshop, monkeypatch):
    check_that_the_gate_works(workshop, monkeypatch)


GIBBERISH = """python -c 'from pacegate_bench.channel import Channel; Channel.open().exchange({"name": 5})'"""


@pytest.mark.parametrize(
    ("command", "results", "problem"),
    [
        ("ln -s $OUTSIDE out", "out/*.json", "it wrote no file out/*.json"),
        ("mkfifo out.json", "out.json", "out.json is not a plain file inside the checkout"),
        ("mkdir -p c/new; ln -s $OUTSIDE/r.json c/new/benchmark.json", "c", "c is not a plain file"),
        (GIBBERISH, "x", "a message that is not pacegate_bench's"),
    ],
)
def test_the_runner_is_not_led_out_of_the_checkout_by_a_result(workshop, tmp_path, command, results, problem):
    outside = write_files(tmp_path / "outside", {"r.json": '[{"name": "step", "value": 1, "unit": "ms"}]'})
    done = workshop.run(benchmark=Benchmark(command=command, results=(results,)), env={"OUTSIDE": str(outside)})

    assert problem in done.problem
    assert (outside / "r.json").exists()


def test_a_job_cannot_redirect_a_mount_or_keep_its_folder_from_being_removed(workshop, tmp_path):
    workshop.grant(mounts=(write_files(tmp_path / "data", {"x": ""}),))
    top = tmp_path.parents[-3]
    if top.parent.name != "tmp":
        pytest.skip("the tests' folders are not in /tmp")
    setup = f"mv {top} /tmp/moved; ln -s /usr {top}; mkdir -p a/b; chmod 0 a/b a"
    assert workshop.run("true", setup=setup).problem == f"it put a link where {tmp_path}/data is to be mounted"


def test_a_job_has_the_device_files_of_its_own_gpus_only(workshop, tmp_path, monkeypatch):
    """Plain files stand in for the driver's."""
    nodes = write_files(tmp_path / "dev", dict.fromkeys(["nvidiactl", "nvidia-uvm", "nvidia0", "nvidia1"], ""))
    monkeypatch.setattr(bubblewrap, "_DEVICES", nodes)
    workshop.machine = replace(workshop.machine, gpus=(Gpu("GPU-b", "H200", 1),))
    assert workshop.run("echo /dev/nv* $CUDA_VISIBLE_DEVICES").lines == [
        "/dev/nvidia-uvm /dev/nvidia1 /dev/nvidiactl GPU-b"
    ]

    (nodes / "nvidia1").unlink()
    result = workshop.run("true").result
    assert (result.is_runners_fault, f"has no {nodes}/nvidia1" in result.problem) == (True, True)


def test_the_base_alone_is_run_without_the_head(workshop):
    workshop.head = "f" * 40
    done = workshop.run("cat side; echo ${PULL_PULL_SHA:-unknown}; git rev-parse HEAD; false", side="base")

    assert done.lines == ["base", "unknown", workshop.base]
    assert done.problem == f"{BASE_ALONE}the command exited with status 1"


@pytest.mark.parametrize(
    ("machine", "remedy"),
    [
        ({".dockerenv": ""}, "Pacegate is inside a container"),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "run `sysctl user.max_user_namespaces=15000`"),
        ({"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}, "give bwrap a profile"),
    ],
)
def test_a_bubblewrap_that_fails_is_explained(tmp_path, monkeypatch, machine, remedy):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_ROOT", write_files(tmp_path, machine))
    assert "install the package bubblewrap" in Isolation.find(Grants()).why_unavailable

    write_files(tmp_path, {"bwrap": "#!/bin/sh\necho bwrap: not permitted >&2; exit 1"}).joinpath("bwrap").chmod(0o755)
    found = Isolation.find(Grants())
    assert (found.bubblewrap, found.engine) == (None, None)
    assert "(bwrap: not permitted)" in found.why_unavailable
    assert remedy in found.why_unavailable


def test_a_sandbox_that_does_not_start_is_the_runners_fault(workshop, tmp_path):
    workshop.isolate(bubblewrap="false")
    result = workshop.run("true").result
    assert (result.is_runners_fault, "could not start a sandbox" in result.problem) == (True, True)

    for mount, reason in (("/", "jobs have their own"), (tmp_path / "absent", "does not exist")):
        with pytest.raises(JobProblem, match=reason):
            Isolation.find(Grants(mounts=(tmp_path / mount,)), NO_ENGINE)
