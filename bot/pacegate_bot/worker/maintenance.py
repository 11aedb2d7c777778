"""A worker's chores for the operator: the figures that /metrics needs, and retention."""

from datetime import timedelta

from pacegate_bot.service.service import Service
from pacegate_bot.store import retention, usage

_RETENTION = "retention"


def keep_up(service: Service) -> None:
    database, chores = service.store.database, service.store.maintenance
    usage.note_rate_limits(database, service.github.transport.rate_limits.take_news())
    is_due = chores.claim(_RETENTION, timedelta(hours=1))
    if is_due and retention.remove_old(database, service.clock(), service.settings.keep_logs):
        chores.schedule(_RETENTION)  # the rest comes after the other chores, so a backlog delays no sweep
