"""Checks of what the credential can do and see. The only write is a push with a read-only token, which must fail."""

from collections.abc import Callable
from datetime import timedelta

import requests

from pacegate.doctor.probe.context import Probe
from pacegate.doctor.probe.report import Differs, Measured, Untried
from pacegate_bot.github.errors import Refused, Unavailable
from pacegate_bot.github.transport import API_VERSION
from pacegate_bot.merge_queue.speculator import BASES
from pacegate_runner.figures import span
from pacegate_runner.git import ACCESS_REFUSED, GitError

TOKEN_TIMEOUT = timedelta(seconds=30)  # as long as a runner waits; the service waits longer


def is_access_refused(error: Exception) -> bool:
    return error.status in (401, 403, 404) if isinstance(error, Refused) else bool(ACCESS_REFUSED.search(str(error)))


def new_token_in_api(probe: Probe) -> str:
    path = f"/repos/{probe.remote.repository.full_name}"
    return _new_token(probe, lambda token: probe.github.transport.send("GET", path, token))[1]


def new_token_in_git(probe: Probe) -> str:
    token, outcome = _new_token(probe, lambda token: probe.scratch.git_as(token, "ls-remote", "HEAD"))
    probe.checkout_token = token
    return outcome


def _new_token(probe: Probe, use: Callable[[str], object]) -> tuple[str, str]:
    probe.require_app()
    token, last = probe.remote.credentials.checkout_token(probe.remote.repository) or "", ""
    probe.redactor.hide(token)
    for waited in probe.waiter.attempts(TOKEN_TIMEOUT):
        try:
            use(token)
        except (Refused, GitError) as error:
            if not is_access_refused(error):
                raise
            last = probe.quote(error)
        else:
            return token, Measured(f"works after {waited:.1f} s; until then {last}") if waited else "works at once"
    raise Differs(f"still refused after {span(TOKEN_TIMEOUT.total_seconds())}: {last}")


def read_only_token(probe: Probe) -> str:
    probe.require_app()
    if probe.checkout_token is None:
        raise Untried("needs a new token that works in git")
    try:
        probe.scratch.git_as(probe.checkout_token, "push", f"{probe.start}:{BASES}/{probe.scratch.prefix}/runner")
    except GitError as error:
        if not is_access_refused(error):
            raise
        return "the token that a runner gets cannot push"
    raise Differs("the token that a runner gets can push")


def private_mode(probe: Probe) -> str:
    """Check that a repository that looks public is readable without signing in. Our pages show its logs to anyone."""
    repository = probe.remote.repository
    if probe.settings.restricts(repository):
        raise Untried("the service treats this repository as private, so nothing depends on it")
    url = f"{probe.settings.github_url}/repos/{repository.full_name}"
    headers = {"X-GitHub-Api-Version": API_VERSION}
    try:  # `auth` keeps a login in ~/.netrc from being sent
        status = requests.get(url, headers=headers, auth=lambda request: request, timeout=15).status_code
    except requests.RequestException as error:
        raise Unavailable("no answer") from error
    if status in (401, 404):
        raise Differs("reading this public repository takes a sign-in; set PACEGATE_PRIVATE_MODE=true")
    if status != 200:
        raise Untried(f"a request without credentials got HTTP {status}, perhaps for this address's rate limit")
    return "a public repository can be read without signing in"
