"""Doctor's checks of the GitHub App: its permissions, installations, events and webhook deliveries."""

from collections.abc import Iterator, Sequence

from pacegate.doctor.findings import Diagnosis, failure, listed, ok, skipped, warning
from pacegate_bot.github.app_manifest import install_url, settings_url
from pacegate_bot.github.diagnostics import App, GitHubDiagnostics, InstallationInfo, PastDelivery
from pacegate_bot.model.permissions import EVERYTHING, PUSHING, events_of, missing_permissions, needed
from pacegate_bot.model.scopes import covers_some_of
from pacegate_bot.settings.service import Settings

_BEFORE_THE_START = ("ping", "installation", "installation_repositories")


def page_of(app: App, settings: Settings) -> str:
    return f"{settings_url(settings.github_url, app.owner, is_organization=app.owned_by_organization)}/apps/{app.slug}"


def check_app(app: App, settings: Settings) -> Iterator[Diagnosis]:
    page = page_of(app, settings)
    yield ok("credentials", f"the App {app.slug}, of {app.owner}")
    if settings.client_id and app.client_id and settings.client_id != app.client_id:
        yield failure("credentials", "PACEGATE_CLIENT_ID belongs to another App", f"Set it to {app.client_id}.")
    if missing := missing_permissions(
        needed(for_organization=app.owned_by_organization, merges=False), app.permissions
    ):
        yield failure("permissions", f"the App lacks {listed(missing)}", f"Grant that at {page}/permissions")
    else:
        tasks = "review, build and merge" if PUSHING.is_in(app.permissions) else "review and build"
        yield ok("permissions", f"enough to {tasks}")
    if unused := sorted(app.permissions.keys() - {each.name for each in EVERYTHING}):
        yield warning("permissions", f"Pacegate never uses {listed(unused)}", f"Withdraw that at {page}/permissions")


def check_installations(app: App, installations: Sequence[InstallationInfo], settings: Settings) -> Iterator[Diagnosis]:
    if not installations:
        yield failure("installation", "the App is installed nowhere", f"Install it at {install_url(app.page)}")
    for each in installations:
        wanted = needed(for_organization=each.is_organization, merges=True)
        pending = missing_permissions((one for one in wanted if one.is_in(app.permissions)), each.permissions)
        if not covers_some_of(settings.owner_patterns, each.account):
            yield warning("installation", f"{each.account} is ignored", "If it is yours, add it to PACEGATE_OWNERS.")
        elif each.is_suspended:
            yield failure("installation", f"suspended on {each.account}", f"Unsuspend it at {each.page}")
        elif pending:
            remedy = f"An owner of {each.account} can accept that at {each.page}"
            yield failure("installation", f"{each.account} has not accepted {listed(pending)}", remedy)
        else:
            yield ok("installation", f"on {each.account}, with the permissions accepted")


def check_webhook(diagnostics: GitHubDiagnostics, app: App, settings: Settings) -> Iterator[Diagnosis]:
    page, wanted = page_of(app, settings), settings.public_url and f"{settings.public_url}/webhook"
    if settings.poll:
        yield skipped("events", "the service polls, and needs no webhook")
        return
    if (webhook := diagnostics.webhook()) is None:
        yield failure("events", "the App has no webhook", f"Turn it on at {page}, or set PACEGATE_POLL=true.")
        return
    if missing := sorted(set(events_of(each for each in EVERYTHING if each.is_in(app.permissions))) - set(app.events)):
        yield failure("events", f"the App is not subscribed to {listed(missing)}", f"Subscribe at {page}/permissions")
    else:
        yield ok("events", "subscribed to all events that its permissions allow")
    if not webhook.has_secret:
        yield failure("webhook", "it has no secret, so it is refused", f"Enter PACEGATE_WEBHOOK_SECRET at {page}")
    if wanted and webhook.url != wanted:
        yield warning("webhook", f"it goes to {webhook.url}", f"Unless that is a relay, enter {wanted} at {page}")
    yield _check_deliveries(diagnostics.deliveries(), webhook.url, page)


def _check_deliveries(deliveries: Sequence[PastDelivery], url: str, page: str) -> Diagnosis:
    """Check the latest delivery. A new App's first events are ignored, since they precede the service's start."""
    if not deliveries or all(each.event in _BEFORE_THE_START and each.code not in (202, 401) for each in deliveries):
        return warning("deliveries", "none has arrived yet", "With the service running, comment on an issue or push.")
    latest, lost = deliveries[0], sum(not each.arrived for each in deliveries)
    if latest.arrived:
        earlier = f"; {lost} of the last {len(deliveries)} did not, but sweeps find those changes" if lost else ""
        return ok("deliveries", f"the latest arrived at {latest.at:%Y-%m-%d %H:%M} UTC{earlier}")
    remedies = {
        401: f"The secrets differ. Enter the value of PACEGATE_WEBHOOK_SECRET at {page}",
        413: "Let your proxy pass requests of up to 25 MB.",
    }
    remedy = f"Start the service and let GitHub reach {url}, or set PACEGATE_POLL=true. See {page}/advanced"
    return failure("deliveries", f"the latest failed: {latest.outcome}", remedies.get(latest.code, remedy))
