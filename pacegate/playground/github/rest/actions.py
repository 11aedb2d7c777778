"""REST routes to read, approve and rerun a workflow run."""

from flask import Blueprint, g
from flask.typing import ResponseReturnValue

from pacegate.playground.github import render
from pacegate.playground.github.actions import Actions
from pacegate.playground.github.rest.common import REPO, hub, repository_at
from pacegate.playground.github.state import WorkflowRun, not_found

routes = Blueprint("actions", __name__)

_RUN = f"{REPO}/actions/runs/<int:run_id>"


def _run(owner: str, name: str, run_id: int, level: str) -> tuple[Actions, WorkflowRun]:
    repository = repository_at(owner, name, "actions", level)
    if (run := next((each for each in repository.workflow_runs() if each.id == run_id), None)) is None:
        raise not_found()
    return Actions(hub(), repository), run


@routes.get(_RUN)
def get_run(owner: str, name: str, run_id: int) -> ResponseReturnValue:
    return render.workflow_run(_run(owner, name, run_id, "read")[1])


@routes.post(f"{_RUN}/approve")
def approve(owner: str, name: str, run_id: int) -> ResponseReturnValue:
    if hub().enterprise:  # an Enterprise Server has no such route
        raise not_found()
    actions, run = _run(owner, name, run_id, "write")
    actions.approve(g.token.account, run)
    return {}, 201


@routes.post(f"{_RUN}/rerun", defaults={"failed_only": False})
@routes.post(f"{_RUN}/rerun-failed-jobs", defaults={"failed_only": True})
def rerun(owner: str, name: str, run_id: int, failed_only: bool) -> ResponseReturnValue:
    actions, run = _run(owner, name, run_id, "write")
    actions.rerun(g.token.account, run, failed_only=failed_only)
    return {}, 201
