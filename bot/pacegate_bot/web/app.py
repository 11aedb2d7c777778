"""Builds the Flask application from its blueprints. Errors outside the pages are returned as JSON."""

import structlog
from flask import Flask, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from pacegate_bot.github.webhooks import SIZE_LIMIT
from pacegate_bot.service.service import Service
from pacegate_bot.store.database import StoreError
from pacegate_bot.web import monitoring, pages, runner_api, webhook

log = structlog.get_logger()


def create_app(service: Service) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = SIZE_LIMIT

    @app.before_request
    def limit_chunked_body() -> None:
        """Rejects an oversized chunked body, which Werkzeug would silently truncate at the limit."""
        if request.content_length is None and request.method == "POST":
            request.max_content_length = SIZE_LIMIT + 1
            if len(request.get_data()) > SIZE_LIMIT:
                abort(413)

    for part in (webhook, runner_api, monitoring, pages):
        app.register_blueprint(part.routes(service))
    app.register_error_handler(HTTPException, _json_error)
    app.register_error_handler(StoreError, _database_unavailable)
    return app


def _json_error(error: HTTPException) -> ResponseReturnValue:
    reason = "the request is over the limit of 25 MB" if error.code == 413 else error.description
    return {"error": reason or error.name}, error.code or 500


def _database_unavailable(error: StoreError) -> ResponseReturnValue:
    log.error("the store is unavailable", error=str(error))
    return {"error": "the database is unavailable; nothing was stored"}, 503
