"""GitHub's OAuth sign-in to an App. A cookie identifies the browser's user, and there are no passwords."""

import secrets
from datetime import timedelta
from urllib.parse import urlencode

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github.rest.common import hub
from pacegate.playground.github.state import Account, Refusal, not_found

VISITOR_COOKIE = "playground_user"

routes = Blueprint("sign_in", __name__)


def visitor() -> Account:
    if (person := hub().accounts.get(request.cookies.get(VISITOR_COOKIE, "").lower())) is None:
        raise Refusal(401, "Sign in to GitHub to continue")
    return person


def belongs_to(owner: Account | None, who: Account) -> bool:
    return owner is not None and (owner == who or (owner.login.lower(), who.login.lower()) in hub().members)


@routes.get("/login/oauth/authorize")
def authorize() -> ResponseReturnValue:
    """Redirect back with a code, without a consent page, as for a user who has authorised the App before."""
    if (app := hub().app) is None or request.args.get("client_id") != app.client_id:
        raise not_found()
    if (callback := request.args.get("redirect_uri") or next(iter(app.callback_urls), "")) not in app.callback_urls:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if not (app.is_public or belongs_to(app.owner, visitor())):
        raise not_found()
    hub().sign_in_codes[code := secrets.token_hex(10)] = visitor(), hub().now() + timedelta(minutes=10)
    return redirect(f"{callback}?{urlencode({'code': code, 'state': request.args.get('state', '')})}")


@routes.post("/login/oauth/access_token")
def access_token() -> ResponseReturnValue:
    """Exchange a code for a token. Errors have status 200, and the response is a form unless JSON is accepted."""
    app, sent = hub().app, request.get_json(silent=True) or request.values
    if app is None or (sent.get("client_id"), sent.get("client_secret")) != (app.client_id, app.client_secret):
        answer = {"error": "incorrect_client_credentials"}
    elif (found := hub().sign_in_codes.pop(sent.get("code", ""), None)) and hub().now() < found[1]:
        answer = {"access_token": hub().sign_in_token(found[0]), "token_type": "bearer", "scope": ""}
    else:
        answer = {"error": "bad_verification_code"}
    return answer if "json" in request.headers.get("Accept", "") else urlencode(answer)
