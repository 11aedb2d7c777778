"""POST /webhook: checks GitHub's signature, stores the event, and answers 202 once that is committed."""

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from pacegate_bot.github.mail_events import read_mail_event
from pacegate_bot.github.webhooks import Delivery, MalformedWebhook, is_signed, read_delivery
from pacegate_bot.model.mail import MailEvent
from pacegate_bot.service.service import Service
from pacegate_bot.worker.installations import DISCOVERY, InstallationFilter


def routes(service: Service) -> Blueprint:
    blueprint = Blueprint("webhook", __name__)
    secrets, installations = service.settings.webhook_secrets, InstallationFilter(service)

    @blueprint.post("/webhook", provide_automatic_options=False)
    def receive() -> ResponseReturnValue:
        if not secrets:
            abort(403, "this service takes no webhooks, since PACEGATE_WEBHOOK_SECRET is not set")
        body, headers, now = request.get_data(), request.headers, service.clock()
        if not any(is_signed(each, body, headers.get("X-Hub-Signature-256")) for each in secrets):
            abort(401, "X-Hub-Signature-256 is missing, or was not made with PACEGATE_WEBHOOK_SECRET")
        event = headers.get("X-GitHub-Event", "")
        try:
            delivery = read_delivery(event, headers.get("X-GitHub-Delivery", ""), body, now)
            mail_event = (
                read_mail_event(event, delivery.payload, now) if delivery.event and service.settings.mail else None
            )
        except MalformedWebhook as error:
            abort(400, str(error))
        return _store(service, installations, delivery, mail_event), 202

    return blueprint


def _store(
    service: Service, installations: InstallationFilter, delivery: Delivery, mail_event: MailEvent | None
) -> dict[str, str]:
    store = service.store
    if event := delivery.event:
        if not installations.admits(event.repository):
            return {"status": "ignored", "reason": "PACEGATE_OWNERS does not list this repository"}
        if not store.webhook_inbox.receive(event):
            installations.handle_removed(event.repository)
        if mail_event:
            store.mail_events.add_from_webhook(event.repository, mail_event)
        if event.is_issue:  # it may freeze a branch
            store.queues.wake_all(event.repository)
    if delivery.access_changed_at and installations.admits_owner(delivery.access_changed_at):
        store.work_queue.note_access_change(delivery.access_changed_at)
    if (owner := delivery.installations_changed_at) is not None and (not owner or installations.admits_owner(owner)):
        store.maintenance.schedule(DISCOVERY)
    return {"status": "accepted"}
