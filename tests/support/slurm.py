"""A real Slurm of the test's own: two nodes on this host, each with two GPUs that are only device files."""

import getpass
import re
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.namespaces import daemon
from tests.support.tools import write_files
from tests.support.waiting import eventually

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch")
NODES = ("node1", "node2")

_CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/%n.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=DEFAULT CPUs=4 RealMemory=8000 Gres=gpu:h100:2
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002
PartitionName=urgent Nodes=ALL PriorityTier=2 Default=YES PreemptMode=OFF
PartitionName=spare Nodes=ALL PriorityTier=1 MaxTime=3:00:00
"""
_GPUS = "Name=gpu Type=h100 File=/dev/null\nName=gpu Type=h100 File=/dev/zero\n"


def slurm(*command):
    run = subprocess.run(command, capture_output=True, text=True, cwd="/")
    assert run.returncode == 0, run.stderr
    return run.stdout


@contextmanager
def slurm_cluster(monkeypatch, has_gres=True):
    """Start a cluster, and point Slurm's commands at it. Yields a function that reads its logs."""
    with ExitStack() as stack:
        # Not under pytest's folder, because munged wants a socket that everyone can reach.
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pacegate-slurm-")))
        root.chmod(0o755)
        config = _CONFIG if has_gres else re.sub(r"GresTypes=.*| Gres=.*", "", _CONFIG)
        write_files(
            root, {"slurm.conf": config.format(user=getpass.getuser(), root=root), "gres.conf": _GPUS * has_gres}
        )
        monkeypatch.setenv("SLURM_CONF", str(root / "slurm.conf"))

        def start(name, *command):
            stack.enter_context(daemon(root / f"{name}.log", *command))

        def logs():
            return "".join(log.read_text() for log in root.glob("*.log"))

        slurm("mungekey", f"--keyfile={root}/munge.key")
        files = (f"--{kind}-file={root}/munge.{kind}" for kind in ("key", "pid", "seed"))
        start("munged", "munged", "--foreground", f"--socket={root}/munge.socket", *files)
        eventually((root / "munge.pid").exists, logs)
        start("slurmctld", "slurmctld", "-D")
        for node in NODES:
            start(node, "slurmd", "-D", "-N", node)
        eventually(lambda: slurm("sinfo", "--noheader", "--format=%T").split() == ["idle"], logs)
        yield logs
