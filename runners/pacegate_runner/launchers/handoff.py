"""The JSON file in which a launcher passes a job to the runner that it starts. Their versions may differ."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from pacegate_runner.agent.client import ClaimedJob
from pacegate_runner.agent.resources import JobResources

HANDOFF_FILE = "orders.json"
COMMAND = ("-m", "pacegate", "one-job")


class Handoff(BaseModel):
    """The file's contents. They include the job's ticket and secrets, so only the launcher's user may read it."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    server: str
    runner: str
    claim: ClaimedJob
    ticket: str = Field(repr=False)
    gpus: int
    provisions: JobResources  # the operator's options; the field keeps its name for older runner images
    nodes: int = 1
    shared_dir: Path | None = None  # a folder that every node can read and write
    is_in_image: bool = False  # the cluster has started the runner inside the job's image
