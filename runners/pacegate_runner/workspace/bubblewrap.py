"""Builds the bubblewrap command line for a sandbox, and diagnoses why bubblewrap does not work on a machine."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pacegate_runner.workspace import seccomp
from pacegate_runner.workspace.hardware import Gpu
from pacegate_runner.workspace.mounts import NOBODY, SHARED_MEMORY, Mount, SandboxConfig, runs_as_root
from pacegate_runner.workspace.process import RunnerFault

_PROGRAMS = tuple(Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32"))
# The entries of /etc that jobs see. The rest is hidden: it may hold world-readable passwords, as pip.conf often does.
_SETTINGS = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone os-release *-release debian_version
    hosts host.conf gai.conf nsswitch.conf resolv.conf protocols services mime.types
    ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies
    pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
    python3* java* fonts OpenCL glvnd vulkan libibverbs.d openmpi nccl.conf
""".split()  # noqa: SIM905
_DEVICES = Path("/dev")
_ROOT = Path("/")


def program_paths() -> list[Path]:
    """Return the paths of the machine's programs and of the libraries that they load."""
    return [*_PROGRAMS, Path("/etc/ld.so.cache")]


def system_paths() -> list[Path]:
    return [*_PROGRAMS, Path("/sys"), *(path for pattern in _SETTINGS for path in Path("/etc").glob(pattern))]


def command(program: str, config: SandboxConfig, inner: Sequence[str]) -> list[str]:
    """Return the command that runs `inner` in a sandbox as PID 1, so that all other processes there end with it."""
    options = ["--as-pid-1", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try"]
    options += ["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--chdir", "/"]
    if not config.has_network:
        options += ["--unshare-net", "--unshare-uts", "--hostname", "localhost"]  # a hostname that ranks can resolve
    if runs_as_root():
        # Switch to `nobody` last, because only root can mount paths under root's home.
        options += [word for name in ("SETUID", "SETGID", "SETPCAP") for word in ("--cap-add", f"CAP_{name}")]
        user = f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all", "--bounding-set=-all"
        inner = ["setpriv", *user, "--pdeathsig=KILL", *inner]
    else:
        options += ["--unshare-user", *["--disable-userns"] * _supports(program, "--disable-userns")]
    start = [program]
    if config.is_untrusted and (rules := seccomp.filter_file()):
        start = ["/bin/sh", "-c", 'exec "$@" 9<"$0"', str(rules), program, "--seccomp", "9"]
    return [*start, *options, *_files(program, config), *inner]


def _files(program: str, config: SandboxConfig) -> Iterator[str]:
    yield from ("--proc", "/proc", "--dev", "/dev")
    yield from ("--perms", "1777") * runs_as_root()
    yield from ("--size", str(config.shm_bytes)) * _supports(program, "--size")
    yield from ("--tmpfs", str(SHARED_MEMORY))
    for node in _nodes(config):
        yield from ("--dev-bind", str(node), str(Path("/dev", node.name)))
    links = [path for path in _PROGRAMS if path.is_symlink()]
    for link in links:
        yield from ("--symlink", str(link.readlink()), str(link))
    for mount in sorted(config.mounts, key=lambda mount: mount.target):
        if not any(mount.target.parts[:2] == link.parts for link in links):  # also mounted at its real path
            yield from ("--dir", str(mount.target.parent))  # or only the runner's user could traverse it
            yield from ("--bind" if mount.is_writable else "--ro-bind", str(mount.source), str(mount.target))
    yield from ("--remount-ro", "/dev", "--remount-ro", "/")  # tmpfs, which the memory limit would not count


def _nodes(config: SandboxConfig) -> list[Path]:
    if not config.gpus:
        return []
    if not (_DEVICES / "nvidia-uvm").exists():  # CUDA creates it on first use, but cannot in a sandbox
        with suppress(OSError):
            subprocess.run(["nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0"], check=False)
    needed = [_DEVICES / name for name in ("nvidiactl", "nvidia-uvm", *map(_node_of, config.gpus))]
    if missing := [str(node) for node in needed if not node.exists()]:
        raise RunnerFault(f"the runner has no {', '.join(missing)}; run any CUDA program on it once, as root")
    optional = [_DEVICES / name for name in ("nvidia-uvm-tools", *["infiniband"] * config.has_network)]
    return needed + [node for node in optional if node.exists()]


def _node_of(gpu: Gpu) -> str:
    if gpu.minor is None:
        raise RunnerFault(f"the driver does not say which device file is {gpu.uuid}, so the sandbox cannot show it")
    return f"nvidia{gpu.minor}"


@cache
def _supports(program: str, option: str) -> bool:
    """Whether this bubblewrap supports an option. The version in Ubuntu 22.04 lacks some."""
    return option in subprocess.run([program, "--help"], capture_output=True, text=True).stdout


def find() -> tuple[str | None, str]:
    """Try to start a sandbox. Return the path of bwrap if that works, or else None and the reason, with a remedy."""
    if (program := shutil.which("bwrap")) is None:
        return None, "bubblewrap is not installed; install the package bubblewrap"
    mounts = [Mount(path, path) for path in _PROGRAMS if path.exists()]
    config = SandboxConfig(mounts, has_network=False, shm_bytes=2**20, is_untrusted=True)
    try:
        test_command = command(program, config, ["/bin/sh", "-c", ":"])
        done = subprocess.run(test_command, env={}, capture_output=True, text=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return None, f"{program} does not run ({error}); install the package bubblewrap again"
    if done.returncode == 0:
        return program, ""
    stderr = " ".join(done.stderr.split())[:200]
    return None, f"bubblewrap cannot make a sandbox ({stderr}); {_remedy(stderr)}"


def _remedy(stderr: str) -> str:
    if "Unknown option" in stderr or "setpriv" in stderr:
        return "run the runner as an ordinary user, or install bubblewrap 0.5 and util-linux 2.33 or newer"
    if any((_ROOT / mark).exists() for mark in (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")):
        return (
            "Pacegate is inside a container: run it on the host, or let the container make namespaces "
            "(--security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined)"
        )
    for switch, value in (("user.max_user_namespaces", 15000), ("kernel.unprivileged_userns_clone", 1)):
        if _kernel_setting(switch) == "0":
            return f"user namespaces are off: run `sysctl {switch}={value}`"
    if _kernel_setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return "AppArmor restricts user namespaces: give bwrap a profile in /etc/apparmor.d that allows `userns`"
    return "the runner's user must be allowed to make user, mount, process and network namespaces"


def _kernel_setting(name: str) -> str | None:
    with suppress(OSError):
        return (_ROOT / "proc/sys" / name.replace(".", "/")).read_text().strip()
    return None
