"""What runners call. Each call carries a token, and each about a job also its lease."""

from typing import TypeVar

from flask import Blueprint, abort, g, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from bot.engine.service import Service
from bot.github.errors import GitHubError
from bot.store.database import LeaseLost
from bot.store.jobs import Holder
from runners.protocol import API_ROOT, Credentials, Leased, LogChunk, Message, Offer, Report

MessageT = TypeVar("MessageT", bound=Message)
_JOB = "/jobs/<int(max=9223372036854775807):job_id>"
_DONE = "", 204


def _sent(kind: type[MessageT]) -> MessageT:
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        abort(
            400, "; ".join(f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors()[:5])
        )


def _holder(job_id: int, message: Leased) -> Holder:
    return Holder(job_id, message.lease, g.token_id)


def routes(service: Service) -> Blueprint:
    blueprint = Blueprint("runner_api", __name__, url_prefix=API_ROOT)
    jobs, fleet = service.store.jobs, service.store.fleet

    @blueprint.before_request
    def authenticate() -> None:
        g.token_id = fleet.authenticate(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if g.token_id is None:
            abort(401, "the runner token is unknown or revoked; `pacegate token create NAME` makes one")

    @blueprint.errorhandler(LeaseLost)
    def lease_lost(_: LeaseLost) -> ResponseReturnValue:
        return {"error": "the job was cancelled or given to another runner"}, 409

    @blueprint.post("/claim")
    def claim() -> ResponseReturnValue:
        offer = _sent(Offer)
        fleet.note_offer(g.token_id, offer)
        assignment = jobs.claim(g.token_id, offer)
        return assignment.model_dump(mode="json") if assignment else _DONE

    @blueprint.post(f"{_JOB}/credentials")
    def credentials(job_id: int) -> ResponseReturnValue:
        repository = jobs.repository_of(_holder(job_id, _sent(Leased)))
        try:
            token = service.github.credentials.checkout_token(repository) if repository.private else None
        except GitHubError as error:
            abort(503, f"GitHub gave no token for the checkout: {error}")
        return Credentials(token=token).model_dump()

    @blueprint.post(f"{_JOB}/log")
    def log(job_id: int) -> ResponseReturnValue:
        chunk = _sent(LogChunk)
        jobs.beat(_holder(job_id, chunk), chunk)
        return _DONE

    @blueprint.post(f"{_JOB}/result")
    def result(job_id: int) -> ResponseReturnValue:
        report = _sent(Report)
        jobs.finish(_holder(job_id, report), report.result)
        return _DONE

    @blueprint.post(f"{_JOB}/release")
    def release(job_id: int) -> ResponseReturnValue:
        jobs.release(_holder(job_id, _sent(Leased)))
        return _DONE

    return blueprint
