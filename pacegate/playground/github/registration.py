"""GitHub's pages for creating an App from a manifest and installing it. A new App replaces the previous one."""

import json
import re
import secrets
from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import urlencode

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Blueprint, redirect, render_template_string, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github.access import EVENTS
from pacegate.playground.github.hooks import Event
from pacegate.playground.github.render import Json
from pacegate.playground.github.rest.common import hub
from pacegate.playground.github.sign_in import belongs_to, visitor
from pacegate.playground.github.state import Account, Refusal, not_found

routes = Blueprint("registration", __name__)

_CREATE = """<!doctype html><title>Create GitHub App</title><form method="post">
<input type="hidden" name="manifest" value="{{ manifest }}">
<label>GitHub App name <input name="name" value="{{ name }}"></label>
<button>Create GitHub App for {{ owner }}</button></form>"""
_INSTALL = """<!doctype html><title>Install {{ slug }}</title><form method="post">
{% for each in repositories %}<label><input type="checkbox" name="id" value="{{ each.id }}" checked>
{{ each.full_name }}</label>{% endfor %}<button>Install</button></form>"""


def key_pair() -> tuple[str, str]:
    key, pem = rsa.generate_private_key(public_exponent=65537, key_size=2048), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public.decode()


def _managed(owner: Account | None) -> Account:
    """Return the owner if the visitor may manage its Apps, which here any member may."""
    if not belongs_to(owner, visitor()) or owner is None:
        raise not_found()
    return owner


def _faults(manifest: Json) -> Iterator[str]:
    events, permissions = manifest.get("default_events", ()), manifest.get("default_permissions", {})
    hook = manifest.get("hook_attributes")
    if "url" not in manifest or (hook is not None and "url" not in hook):
        yield '"url" wasn\'t supplied.'
    if events and hook is None:
        yield "Hook url cannot be blank"
    if unsupported := [each for each in events if EVENTS.get(each) not in {"metadata", *permissions}]:
        yield f"Default events are not supported by permissions: {', '.join(unsupported)}"
    if len(manifest.get("name", "")) > 34:
        yield "Name cannot be longer than 34 characters"


@routes.post("/settings/apps/new")
@routes.post("/organizations/<organization>/settings/apps/new")
def create(organization: str | None = None) -> ResponseReturnValue:
    owner = _managed(hub().accounts.get(organization.lower()) if organization else visitor())
    manifest = json.loads(text := request.form["manifest"])
    if faults := list(_faults(manifest)):
        raise Refusal(422, f"Invalid GitHub App configuration: {'; '.join(faults)}")
    if "name" not in request.form:
        return render_template_string(_CREATE, manifest=text, name=manifest.get("name", ""), owner=owner.login)
    code = _register(owner, request.form["name"], manifest)
    return redirect(f"{manifest['redirect_url']}?{urlencode({'code': code, 'state': request.args.get('state', '')})}")


def _register(owner: Account, name: str, manifest: Json) -> str:
    private_key, public_key = key_pair()
    app, hooks = hub().create_app(re.sub(r"\W+", "-", name.lower()), public_key), hub().hooks
    app.owner, app.events = owner, manifest.get("default_events", [])
    app.permissions = {"metadata": "read"} | manifest.get("default_permissions", {})
    app.callback_urls, app.is_public = manifest.get("callback_urls", []), manifest.get("public", False)
    hook = manifest.get("hook_attributes")
    hooks.url, hooks.secret = (hook["url"], secrets.token_hex(20)) if hook and hook.get("active", True) else (None, "")
    hooks.waiting.append(Event("ping", {"zen": "Keep it logically awesome.", "hook_id": app.id}, raised_at=hub().now()))
    hub().manifest_codes[code := secrets.token_hex(20)] = private_key, hub().now() + timedelta(hours=1)
    return code


@routes.route("/<any(apps, 'github-apps'):_>/<slug>/installations/new", methods=["GET", "POST"])
def install(_: str, slug: str) -> ResponseReturnValue:
    if (app := hub().app) is None or request.base_url != f"{hub().page_of(app)}/installations/new":
        raise not_found()
    owner = _managed(app.owner)
    own = [each for each in hub().repositories.values() if each.owner == owner]
    if request.method == "GET":
        return render_template_string(_INSTALL, slug=slug, repositories=own)
    hub().install(app, owner, (each for each in own if each.id in request.form.getlist("id", int)))
    hub().announce_installation(owner)
    return render_template_string("<!doctype html><title>Installed</title>{{ slug }} was installed.", slug=slug)
