"""Wraps a job's command in srun and torchrun, to run it on every node of the current Slurm allocation."""

import os
import shlex
import socket

from pacegate_runner.protocol import JobSpec

_PORTS = range(20000, 30000)  # below Linux's ephemeral ports


def on_every_node(spec: JobSpec, gpus: int) -> JobSpec:
    """Return the job with one rank per GPU, or per node without GPUs. `setup` still runs once, in the shared folder."""
    if spec.benchmark:
        command = _spread(spec.benchmark.command, spec.nodes, gpus)
        return spec.model_copy(update={"benchmark": spec.benchmark.model_copy(update={"command": command})})
    return spec.model_copy(update={"run": _spread(spec.run or "", spec.nodes, gpus)})


def _spread(command: str, nodes: int, gpus: int) -> str:
    port = _PORTS[int(os.environ["SLURM_JOB_ID"]) % len(_PORTS)]
    torchrun = (
        f"exec python -m torch.distributed.run --nnodes={nodes} --nproc-per-node={gpus or 1} --node-rank=$SLURM_NODEID "
        f'--master-addr={socket.gethostname()} --master-port={port} --no-python bash -e -o pipefail -c "$0"'
    )
    srun = f"srun --nodes={nodes} --ntasks={nodes} --ntasks-per-node=1 --cpu-bind=none --kill-on-bad-exit --export=ALL"
    return f"{srun} {shlex.join(['bash', '-c', torchrun, command])}"
