"""OAuth sign-in for the pages. A visitor's access is checked with their own token, on their own rate limit."""

from urllib.parse import urlencode

import requests

from pacegate_bot.github.errors import Refused, Unavailable
from pacegate_bot.github.transport import Transport
from pacegate_bot.model.facts import Repository
from pacegate_bot.settings.service import Settings

CALLBACK_PATH = "/auth/callback"


def sign_in_url(settings: Settings, state: str) -> str:
    query = {"client_id": settings.client_id, "redirect_uri": f"{settings.public_url}{CALLBACK_PATH}", "state": state}
    return f"{settings.github_site}/login/oauth/authorize?{urlencode(query)}"


def token_for(settings: Settings, code: str) -> str:
    secret = settings.client_secret.get_secret_value() if settings.client_secret else ""
    form = {"client_id": settings.client_id, "client_secret": secret, "code": code}
    try:
        url = f"{settings.github_site}/login/oauth/access_token"
        answer = requests.post(url, form, headers={"Accept": "application/json"}, timeout=15).json()
    except requests.RequestException as error:
        raise Unavailable(f"signing in: {error}") from error
    if "access_token" not in answer:  # errors come with status 200
        raise Refused(400, str(answer.get("error")))
    return str(answer["access_token"])


def login_of(transport: Transport, token: str) -> str:
    return str(transport.send("GET", "/user", token).data["login"])


def can_read(transport: Transport, token: str, repository: Repository) -> bool:
    """Whether the token can read the repository's files, which logs quote. Seeing its metadata is not enough."""
    path = f"/repos/{repository.full_name}"
    try:
        transport.send("GET", f"{path}/contents/", token)
        return bool(transport.send("GET", path, token).data["id"] == repository.id)  # the name may have been reused
    except Refused:
        return False
