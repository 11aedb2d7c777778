"""Starts the service and runners as real child processes, as an operator would, against the stand-in GitHub."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from pacegate.playground.world import World

PACEGATE = (sys.executable, "-P", "-m", "pacegate")


class ChildFailed(Exception):
    pass


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            raise self.failure(f"ended with status {self.process.returncode}")

    def failure(self, what: str) -> ChildFailed:
        return ChildFailed(f"The {self.name} {what}. Its log ends:\n{self.log.read_text(errors='replace')[-2000:]}")


def environment_for(world: World) -> dict[str, str]:
    """Return a child's environment, without the caller's Pacegate settings, which could name a real installation."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PACEGATE_", "DATABASE_URL"))}
    kept["PACEGATE_SETTINGS_FILE"] = os.devnull
    return kept | {f"PACEGATE_{name.upper()}": value for name, value in world.settings.items()}


@contextmanager
def child_process(
    name: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    sockets: Sequence[int] = (),
    *,
    program: Sequence[str] = PACEGATE,
) -> Iterator[Child]:
    log = folder / f"{name}.log"
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*program, *arguments],
            env={"PACEGATE_LOG_FORMAT": "text", **environment},  # `Child.failure` shows the log's tail
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=sockets,
        )
    try:
        yield Child(name, process, log)
    finally:
        process.terminate()
        try:
            process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def service_process(
    world: World, folder: Path, *, command: str = "serve", program: Sequence[str] = PACEGATE, **variables: str
) -> Iterator[tuple[Child, str]]:
    """Start the service, and yield it with its URL once it answers. It inherits a bound socket, to avoid a race."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    environment = environment_for(world) | {"PACEGATE_PUBLIC_URL": url, **variables}
    arguments = [command, "--bind", f"fd://{listener.fileno()}"]
    with child_process("service", arguments, environment, folder, [listener.fileno()], program=program) as child:
        listener.close()
        try:
            requests.get(f"{url}/healthz", timeout=120).raise_for_status()
        except requests.RequestException as error:
            raise child.failure("did not start") from error
        world.hub.hooks.url = f"{url}/webhook"
        yield child, url


@contextmanager
def runner_process(
    world: World, url: str, folder: Path, name: str = "runner", options: Sequence[str] = (), gpus: Sequence[str] = ()
) -> Iterator[Child]:
    """Start a runner that offers the GPUs with these UUIDs, or else the CPU."""
    environment = environment_for(world)
    token = subprocess.run(
        [*PACEGATE, "token", "create", name], env=environment, capture_output=True, text=True, check=True
    )
    environment = {key: value for key, value in environment.items() if not key.startswith("PACEGATE_")}
    if lock_folder := os.environ.get("PACEGATE_LOCK_DIR"):  # shared with the machine's other benchmarks
        environment["PACEGATE_LOCK_DIR"] = lock_folder
    if gpus:
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    arguments = ["runner", f"--server={url}", f"--name={name}", *["--cpu"] * (not gpus), f"--python={sys.executable}"]
    arguments += [f"--work-dir={folder}", f"--cache-dir={folder / f'{name}-cache'}", "--containers=none"]
    arguments += ["--drain-timeout=0", *options]
    with child_process(name, arguments, environment | {"PACEGATE_RUNNER_TOKEN": token.stdout.strip()}, folder) as child:
        yield child
