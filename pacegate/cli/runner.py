"""The options of `pacegate runner`, and `pacegate one-job`, which a launcher runs on a cluster's node."""

import os
import socket
import sys
import threading
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pacegate.cli.common import explained, fail, on_stop_signal, parsed, start_logging

Python = Annotated[
    str | None, typer.Option(metavar="PATH", help="The Python that jobs build on. Default: python3 on PATH.")
]
Words = list[str] | None

_SANDBOX, _CLUSTER, _SLURM, _KUBERNETES = "What jobs may reach", "On a cluster", "Slurm", "Kubernetes"
_ONLY_FOR = {
    ("gpus", "sandboxed_nodes", "poll"): ("slurm", "kubernetes"),
    ("sbatch", "nodes", "shared_dir"): ("slurm",),
    ("runner_image", "namespace", "pod_template", "gpu_label"): ("kubernetes",),
}


class Network(StrEnum):
    NEVER = "never"
    SETUP = "setup"
    ALWAYS = "always"


class Engine(StrEnum):
    PODMAN = "podman"
    DOCKER = "docker"
    NONE = "none"


def _option(panel: str | None, metavar: str | None, text: str, *names: str, **rules: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **rules)


def runner(
    context: typer.Context,
    server: Annotated[str, _option(None, "URL", "The service's address.")],
    token_file: Annotated[Path | None, _option(None, "FILE", "The token. Default: $PACEGATE_RUNNER_TOKEN.")] = None,
    name: Annotated[str | None, _option(None, "TEXT", "Its name. Default: hostname, slurm or kubernetes.")] = None,
    label: Annotated[Words, _option(None, "WORD", "A word that jobs may ask for in runs_on. Repeatable.")] = None,
    cpu: Annotated[bool, _option(None, None, "Offer the CPU, and hide the GPUs from jobs.", "--cpu")] = False,
    jobs: Annotated[
        int | None, _option(None, "N", "Concurrent jobs. Default: one per GPU, 1 on a CPU, 10 on a cluster.", min=1)
    ] = None,
    drain_timeout: Annotated[
        str | None, _option(None, "TIME", "After SIGTERM, how long jobs may take to finish. Default: no limit.")
    ] = None,
    python: Python = None,
    work_dir: Annotated[Path | None, _option(None, "DIR", "For checkouts. Default: $TMPDIR.", file_okay=False)] = None,
    cache_dir: Annotated[
        Path | None, _option(None, "DIR", "For git mirrors and caches. Default: ~/.cache/pacegate.", file_okay=False)
    ] = None,
    mount: Annotated[list[Path] | None, _option(_SANDBOX, "PATH", "A path that jobs may read. Repeatable.")] = None,
    network: Annotated[Network, _option(_SANDBOX, None, "When jobs have the network.")] = Network.SETUP,
    allow_host: Annotated[
        Words, _option(_SANDBOX, "HOST[:PORT]", "A private host that untrusted jobs may also reach. Repeatable.")
    ] = None,
    memory: Annotated[str | None, _option(_SANDBOX, "SIZE", "The memory limit of a job, such as 64G.")] = None,
    containers: Annotated[
        Engine | None, _option(_SANDBOX, None, "The container engine. Default: detected; on Slurm, none.")
    ] = None,
    pass_env: Annotated[Words, _option(_SANDBOX, "NAME", "A variable to give jobs. Repeatable.")] = None,
    secret: Annotated[
        Words, _option(_SANDBOX, "NAME[=@FILE]", "A secret for trusted jobs that list it. Repeatable.")
    ] = None,
    allow_unsandboxed: Annotated[
        bool, _option(_SANDBOX, None, "Take untrusted jobs even without a sandbox.", "--allow-unsandboxed")
    ] = False,
    gpus: Annotated[
        Words, _option(_CLUSTER, "8xNAME[=TYPE]", "A kind of node to offer, and its GPU type. Repeatable.")
    ] = None,
    sandboxed_nodes: Annotated[
        bool, _option(_CLUSTER, None, "Take untrusted jobs: the nodes have bubblewrap.", "--sandboxed-nodes")
    ] = False,
    poll: Annotated[str, _option(_CLUSTER, "TIME", "How often to ask the cluster about its jobs.")] = "5s",
    slurm: Annotated[bool, _option(_SLURM, None, "Submit each job to Slurm.", "--slurm")] = False,
    sbatch: Annotated[Words, _option(_SLURM, "ARGS", "Options for sbatch, as '-p gpu -A ml'. Repeatable.")] = None,
    nodes: Annotated[int, _option(_SLURM, "N", "The most nodes that one job may have.", min=1)] = 1,
    shared_dir: Annotated[
        Path | None, _option(_SLURM, "DIR", "A folder shared with the nodes. Default: ~/.local/state/pacegate.")
    ] = None,
    kubernetes: Annotated[bool, _option(_KUBERNETES, None, "Submit each job to Kubernetes.", "--kubernetes")] = False,
    runner_image: Annotated[str | None, _option(_KUBERNETES, "IMAGE", "With Pacegate in /opt/pacegate.")] = None,
    namespace: Annotated[str | None, _option(_KUBERNETES, "NAME", "Default: the context's, or the pod's own.")] = None,
    pod_template: Annotated[Path | None, _option(_KUBERNETES, "FILE", "A Pod manifest to base jobs' pods on.")] = None,
    gpu_label: Annotated[
        str | None, _option(_KUBERNETES, "KEY", "The node label for a GPU's type. Default: nvidia.com/gpu.product.")
    ] = None,
) -> None:
    """Take jobs on this machine, or submit them to Slurm or Kubernetes."""
    from pacegate.cli import runner_setup as setup
    from pacegate_runner.agent.resources import JobResources
    from pacegate_runner.figures import size
    from pacegate_runner.network.settings import PackageSettings
    from pacegate_runner.workspace.isolation import NO_ENGINE, Grants

    _refuse_misplaced_options(context)
    drain_seconds = setup.drain_seconds(drain_timeout)
    identity = setup.Identity(
        server=server,
        token=setup.take_token(token_file),
        name=name or ("slurm" if slurm else "kubernetes" if kubernetes else socket.gethostname()),
        labels=tuple(label or ()),
    )
    resources = JobResources(
        python=python,
        pass_env=setup.passed_variables(pass_env or ()),
        work_dir=work_dir and work_dir.absolute(),
        cache_dir=cache_dir and cache_dir.absolute(),
        grants=Grants(
            mounts=tuple(path.absolute() for path in mount or ()),
            network=network.value,
            hosts=setup.allowed_hosts(allow_host or ()),
            memory_bytes=parsed("--memory", size, memory) if memory else None,
            hidden=setup.private_files(token_file, secret or ()),
        ),
        engine=containers.value if containers else NO_ENGINE if slurm or kubernetes else None,
        allow_unsandboxed=allow_unsandboxed,
        secrets=setup.take_secrets(secret or ()),
    )
    start_logging(secrets=[identity.token, *resources.secrets.values(), *PackageSettings(os.environ).passwords])
    with explained(*setup.PROBLEMS):
        if not slurm and not kubernetes:
            return setup.work(setup.local_runner(identity, resources, cpu=cpu, jobs=jobs), drain_seconds)
        if slurm:
            cluster = setup.slurm(identity, shared_dir, sbatch or ())
        else:
            cluster = setup.kubernetes(identity, runner_image, namespace, pod_template, gpu_label)
        offers = setup.offers(
            identity,
            gpus or (),
            cpu=cpu,
            nodes=nodes,
            takes_strangers=sandboxed_nodes or allow_unsandboxed,
            runs_images=kubernetes or resources.engine != NO_ENGINE,
            secrets=tuple(resources.secrets),
        )
        launcher = setup.launcher(identity, resources, cluster, offers, jobs, poll)
        return setup.work(launcher, drain_seconds)


def _refuse_misplaced_options(context: typer.Context) -> None:
    given = context.params
    if given["slurm"] and given["kubernetes"]:
        fail("Choose one of --slurm and --kubernetes")
    if given["kubernetes"] and given["containers"]:
        fail("--containers is not for --kubernetes, which runs a job's image itself")
    for names, engines in _ONLY_FOR.items():
        for option in (each for each in context.command.params if each.name in names):
            if given[str(option.name)] not in (option.default, ()) and not any(given[engine] for engine in engines):
                fail(f"{option.opts[0]} needs {' or '.join(f'--{engine}' for engine in engines)}")


def one_job(orders: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Run the one job in a launcher's handoff file."""
    from pacegate_runner.agent.client import Rejected, Unreachable
    from pacegate_runner.launchers.one_job import OneJob
    from pacegate_runner.network.settings import PackageSettings

    # Mask passwords, since a launcher may quote the last line of this log on the pull request.
    start_logging(log_format="text", secrets=PackageSettings(os.environ).passwords)
    # Put our own programs last on PATH, so that in a job's image they supply only what it lacks, such as git.
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    with explained(Rejected, Unreachable, OSError, ValueError):
        job = OneJob(orders)
        on_stop_signal(lambda: threading.Thread(target=job.stop).start())  # this thread may hold a lock that it needs
        if not job.run():
            fail("Stopped by a signal", 143)
