"""What a launcher leaves for the runner that it starts."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from pacegate_runner.agent.resources import Provisions

ORDERS_FILE = "orders.json"
COMMAND = ("-m", "pacegate", "one-job")


@dataclass(frozen=True)
class Claim:
    job_id: int
    lease: int


class Orders(BaseModel):
    """They hold the job's ticket and its secrets, so they travel only where the launcher's user alone can read."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    server: str
    runner: str
    claim: Claim
    ticket: str = Field(repr=False)
    gpus: int
    provisions: Provisions
    nodes: int = 1
    shared_dir: Path | None = None  # which every node sees
    is_in_image: bool = False  # the cluster has started the runner inside the job's image
