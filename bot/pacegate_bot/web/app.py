"""The Flask application."""

from flask import Flask, abort, request
from werkzeug.exceptions import HTTPException

from pacegate_bot.github.webhooks import SIZE_LIMIT
from pacegate_bot.service.service import Service
from pacegate_bot.store.database import StoreError
from pacegate_bot.web import monitoring, pages, runner_api
from pacegate_bot.web.failures import answer_to
from pacegate_bot.web.webhook import Webhook


def create_app(service: Service) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = SIZE_LIMIT

    @app.before_request
    def refuse_too_many_chunks() -> None:
        """Werkzeug would cut a body of unstated length at the limit, and say nothing."""
        if request.content_length is None and request.method == "POST":
            request.max_content_length = SIZE_LIMIT + 1
            if len(request.get_data()) > SIZE_LIMIT:
                abort(413)

    for part in (runner_api, monitoring, pages):
        app.register_blueprint(part.routes(service))
    for failure in (HTTPException, StoreError):
        app.register_error_handler(failure, answer_to)
    app.wsgi_app = Webhook(service, app.wsgi_app)  # type: ignore[method-assign]
    return app
