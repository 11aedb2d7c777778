"""What a request that fails is told, outside the pages."""

import structlog
from werkzeug.exceptions import HTTPException, InternalServerError

from pacegate_bot.store.database import StoreError

log = structlog.get_logger()


def answer_to(error: Exception) -> tuple[dict[str, str], int]:
    if isinstance(error, StoreError):
        log.error("the store is unavailable", error=str(error))
        return {"error": "the database is unavailable; nothing was stored"}, 503
    if not isinstance(error, HTTPException):
        log.error("a request failed", exc_info=error)
        error = InternalServerError()
    reason = "the request is over the limit of 25 MB" if error.code == 413 else error.description
    return {"error": reason or error.name}, error.code or 500
