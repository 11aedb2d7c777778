"""Podman and Docker: detects the engine, pulls images, and builds the command line that runs a container."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pacegate_runner.workspace.mounts import Mount, SandboxConfig, job_user, runs_as_root
from pacegate_runner.workspace.process import JobProblem, Process, RunnerFault, Watchdog

_NAME = re.compile(
    r"(?P<registry>(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+)(:\d+)?/|[a-z0-9-]+:\d+/)?"
    r"[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?",
    re.ASCII,
)
# Podman reads a name such as `dir:x` or `oci:x` as a path on this machine, so these prefixes are refused.
_TRANSPORT = re.compile(r"(dir|oci|sif|docker|atomic|ostree|tarball|containers-storage|\w+-(archive|daemon)):")
# Both engines copy the machine's values of these into every container, passwords included.
_PROXY_VARIABLES = [case(f"{kind}_proxy") for kind in ("http", "https", "ftp", "all") for case in (str, str.upper)]
_NO_SUCH_IMAGE = re.compile(r"(manifest|name) unknown|not found|does not exist|denied|unauthorized", re.I)


@dataclass(frozen=True)
class Image:
    id: str
    environment: dict[str, str]


@dataclass(frozen=True)
class ContainerEngine:
    program: str
    is_podman: bool
    is_rootless: bool

    def image(self, name: str, watchdog: Watchdog) -> Image:
        """Return the image, pulling it if the machine does not have it."""
        if not _NAME.fullmatch(name) or _TRANSPORT.match(name):
            raise JobProblem(f"{name!r} is not the name of an image; write it as REGISTRY/NAME:TAG")
        if (image := self._stored(name)) is None:
            _run(self.program, "info")  # or an engine that is down would look like an image that is missing
            if name.startswith("localhost/"):  # Podman's prefix for a locally built image
                raise JobProblem(f"the runner has no image {name}")
            self._pull(name, watchdog)
            if (image := self._stored(name)) is None:
                raise RunnerFault(f"{self.program} pulled {name}, but then did not have it")
        return image

    def _stored(self, name: str) -> Image | None:
        try:
            (found,) = json.loads(_run(self.program, "image", "inspect", "--", name))
        except RunnerFault:
            return None
        variables = (entry.partition("=") for entry in found["Config"].get("Env") or ())
        return Image(found["Id"], {name: value for name, _, value in variables})

    def _pull(self, name: str, watchdog: Watchdog) -> None:
        watchdog.say(f"Pulling {name}")
        source = f"docker://{name}" if self.is_podman else name
        pull = [self.program, "pull", "--quiet", "--", source]
        with Process(pull, Path("/"), client_environment(), watchdog, keep=True) as process:
            status = process.wait()
        if status and _NO_SUCH_IMAGE.search(process.output):
            raise JobProblem(f"there is no image {name}, or the runner may not pull it")
        if status:
            raise RunnerFault(f"the runner could not pull {name}")

    def command(
        self, image: Image, name: str, config: SandboxConfig, inner: Sequence[str], beside: str = ""
    ) -> list[str]:
        """Return the command that runs `inner` as a container's PID 1. `inner` sets the process limit itself.

        `beside` names a running container whose network this one shares.
        """
        network = ["--network=host"] if config.has_network else ["--network=none", "--hostname=localhost"]
        life = f"--name={name}", "--rm", "--interactive", "--stop-timeout=0", "--pull=never", "--log-driver=none"
        options = "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"
        return [
            *(self.program, "run", *life, *options, "--no-healthcheck", "--init=false", "--pids-limit=-1"),
            *("--ipc=private", f"--shm-size={config.shm_bytes}", "--tmpfs=/run:size=16m", "--workdir=/"),
            *([f"--network=container:{beside}"] if beside else network),
            *(f"--env={name}=" for name in _PROXY_VARIABLES if config.is_untrusted),
            *self._user(beside),
            *self._gpus(config),
            *map(_mount_option, config.mounts),
            *(f"--entrypoint={inner[0]}", image.id, *inner[1:]),
        ]

    def removal(self, name: str) -> list[str]:
        return [self.program, "rm", "--force", "--volumes", name]

    def _user(self, beside: str) -> list[str]:
        """Return the options that run the job as the runner's user, who can then pause it and delete its files."""
        user = "--user={}:{}".format(*job_user())
        if self.is_podman:
            return [user, *[f"--userns=container:{beside}" if beside else "--userns=keep-id"] * (not runs_as_root())]
        return ["--user=0:0"] if self.is_rootless else [user, "--userns=host"]

    def _gpus(self, config: SandboxConfig) -> list[str]:
        names = [gpu.uuid for gpu in config.gpus]
        if names and not self.is_podman:
            return [f'--gpus="device={",".join(names)}"']
        # CUDA images set this variable to request all GPUs from NVIDIA's runtime.
        return ["--env=NVIDIA_VISIBLE_DEVICES=void", *(f"--device=nvidia.com/gpu={name}" for name in names)]


def engine_of(program: str) -> ContainerEngine:
    """Return the engine that a program is. Raises RunnerFault if it does not respond."""
    return _engine_at(shutil.which(program) or program)


@cache
def _engine_at(program: str) -> ContainerEngine:
    is_podman = "podman" in _run(program, "--version").lower()  # `docker` may be Podman under another name
    facts = _run(program, "info", "--format", "{{.Host.Arch}}" if is_podman else "{{json .SecurityOptions}}")
    return ContainerEngine(program, is_podman, not runs_as_root() if is_podman else "rootless" in facts)


def client_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PACEGATE_")}


def _run(program: str, *arguments: str) -> str:
    command = [program, *arguments]
    try:
        done = subprocess.run(command, env=client_environment(), capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RunnerFault(f"the runner cannot use {program}: {error}") from error
    if done.returncode:
        raise RunnerFault(f"the runner cannot use {program}: {' '.join(done.stderr.split())[-300:]}")
    return done.stdout


def _mount_option(mount: Mount) -> str:
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}", *["readonly"] * (not mount.is_writable)]
    csv.writer(line := io.StringIO(), lineterminator="").writerow(fields)
    return f"--mount={line.getvalue()}"
