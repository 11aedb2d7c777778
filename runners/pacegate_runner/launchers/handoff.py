"""What a launcher leaves for the runner that it starts."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from pacegate_runner.agent.resources import JobResources

ORDERS_FILE = "orders.json"
COMMAND = ("-m", "pacegate", "one-job")


@dataclass(frozen=True)
class ClaimedJob:
    job_id: int
    lease: int


class Handoff(BaseModel):
    """They hold the job's ticket and its secrets, so they travel only where the launcher's user alone can read."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    server: str
    runner: str
    claim: ClaimedJob
    ticket: str = Field(repr=False)
    gpus: int
    provisions: JobResources
    nodes: int = 1
    shared_dir: Path | None = None  # which every node sees
    is_in_image: bool = False  # the cluster has started the runner inside the job's image
