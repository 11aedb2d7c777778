"""POST /webhook: check the signature, commit where to look, answer 202."""

from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pydantic_core import to_json
from werkzeug.exceptions import abort
from werkzeug.wsgi import get_input_stream

from pacegate_bot.github.mail_events import read_news
from pacegate_bot.github.webhooks import SIZE_LIMIT, Delivery, MalformedWebhook, is_signed, read_delivery
from pacegate_bot.model.mail import MailEvent
from pacegate_bot.service.service import Service
from pacegate_bot.web.failures import answer_to
from pacegate_bot.worker.installations import DISCOVERY, InstallationFilter


class Webhook:
    """It stands in front of Flask, whose work on a request costs as much as storing a webhook does."""

    def __init__(self, service: Service, other_routes: WSGIApplication) -> None:
        self._service = service
        self._other_routes = other_routes
        self._secrets = service.settings.webhook_secrets
        self._admission = InstallationFilter(service)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ.get("PATH_INFO") != "/webhook":
            return self._other_routes(environ, start_response)
        try:
            answer, status = self._take_in(*self._read(environ)), 202
        except Exception as error:
            answer, status = answer_to(error)
        body = to_json(answer) + b"\n"
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        return [body]

    def _read(self, environ: WSGIEnvironment) -> tuple[Delivery, MailEvent | None]:
        body, now = self._signed_body(environ), self._service.clock()
        event, delivery_id = environ.get("HTTP_X_GITHUB_EVENT", ""), environ.get("HTTP_X_GITHUB_DELIVERY", "")
        try:
            delivery = read_delivery(event, delivery_id, body, now)
            may_be_mailed = delivery.hint and self._service.settings.mail
            return delivery, read_news(event, delivery.payload, now) if may_be_mailed else None
        except MalformedWebhook as error:
            abort(400, str(error))

    def _signed_body(self, environ: WSGIEnvironment) -> bytes:
        if environ["REQUEST_METHOD"] != "POST":
            abort(405, "a webhook is sent with POST")
        if not self._secrets:
            abort(403, "this service takes no webhooks, since PACEGATE_WEBHOOK_SECRET is not set")
        # One byte more, because Werkzeug cuts a body of unstated length at the limit, and says nothing.
        if len(body := get_input_stream(environ, max_content_length=SIZE_LIMIT + 1).read()) > SIZE_LIMIT:
            abort(413)
        if not any(is_signed(each, body, environ.get("HTTP_X_HUB_SIGNATURE_256")) for each in self._secrets):
            abort(401, "X-Hub-Signature-256 is missing, or was not made with PACEGATE_WEBHOOK_SECRET")
        return body

    def _take_in(self, delivery: Delivery, news: MailEvent | None) -> dict[str, str]:
        store, admission = self._service.store, self._admission
        if hint := delivery.hint:
            if not admission.admits(hint.repository):
                return {"status": "ignored", "reason": "PACEGATE_OWNERS does not list this repository"}
            if not store.webhook_inbox.receive(hint):
                admission.hear_from_removed(hint.repository)
            if news:
                store.mail_events.hear(hint.repository, news)
            if hint.is_issue:  # it may freeze a branch
                store.queues.wake_all(hint.repository)
        if delivery.access_changed_at and admission.admits_owner(delivery.access_changed_at):
            store.work_queue.note_access_change(delivery.access_changed_at)
        if (owner := delivery.installations_changed_at) is not None and (not owner or admission.admits_owner(owner)):
            store.maintenance.schedule(DISCOVERY)
        return {"status": "accepted"}
