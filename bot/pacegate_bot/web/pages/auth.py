"""Signs visitors in with GitHub, and decides which repositories they may see."""

import base64
import hashlib
import json
import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from flask import Blueprint, abort, make_response, redirect, render_template, request
from werkzeug import Response

from pacegate_bot.github import oauth
from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.errors import RateLimited, Refused
from pacegate_bot.github.tokens import USUAL_LAG
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.scopes import covers
from pacegate_bot.service.service import Service
from pacegate_bot.store.page_queries import KnownRepository

_LIFETIMES = {"pacegate_visitor": timedelta(hours=8), "pacegate_sign_in": timedelta(minutes=10)}
_VISITOR, _SIGNING_IN = _LIFETIMES
_NOT_YET = "GitHub has not confirmed your sign-in yet. This page tries again every few seconds."
_TOKEN = re.compile(r"(?i:bearer|token) ([\x21-\x7e]{1,4000})")
_FULL_NAME = re.compile(r"[\w-]{1,100}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)
_OWN_PATH = re.compile(r"/(?![/\\])[\x21-\x7e]{0,1000}")  # //host and /\host lead elsewhere


@dataclass(frozen=True)
class Visitor:
    token: str
    login: str | None = None  # None for an API client, whose login is not looked up


class SignIn:
    """Keeps a visitor's token in an encrypted cookie, so any web process can serve them and none stores the token."""

    def __init__(self, service: Service, root: str) -> None:
        self._service = service
        self._settings = service.settings
        self._root = root
        self._answers = ResponseCache(service.clock)  # separate, so that visitors cannot evict the worker's entries
        given = self._settings.client_secret
        secret = given.get_secret_value() if given else secrets.token_hex()
        self._cipher = Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"cookies {secret}".encode()).digest()))

    def visitor(self) -> Visitor | None:
        if given := _TOKEN.fullmatch(request.headers.get("Authorization", "")):
            return Visitor(given[1])
        return Visitor(*saved) if (saved := self._cookie(_VISITOR)) else None

    def may_see(self, known: KnownRepository) -> bool:
        repository = known.repository
        if not covers(self._settings.owner_patterns, repository.full_name):
            return False
        if not self._settings.restricts(repository):
            return True
        if (visitor := self.visitor()) is None:
            return False
        token_digest = hashlib.sha256(visitor.token.encode()).digest()
        key = token_digest, repository.id, repository.full_name.lower(), known.access_epoch
        now = self._service.clock()

        def ask(again_at: datetime | None) -> tuple[bool, datetime | None]:
            return oauth.can_read(self._service.github.transport, visitor.token, repository), again_at

        try:
            can_read, again_at = self._answers.get(key, lambda: ask(now + USUAL_LAG))
            if not can_read and again_at and again_at <= now:  # the token may have been too new the first time
                can_read, _ = self._answers.get(key, lambda: ask(None), bypass_cache=True)
            return can_read
        except RateLimited:
            return False  # anyone can exhaust their own limit, and an error would reveal that the repository exists

    def ask_about_unknown(self, full_name: str) -> None:
        """Queries GitHub as for a private repository, so that an outage or a rate limit cannot reveal which exist."""
        if _FULL_NAME.fullmatch(full_name):
            self.may_see(KnownRepository(Repository(0, full_name, "", "", True, False, None), access_epoch=0))

    def add_routes(self, blueprint: Blueprint) -> None:
        blueprint.get("/auth/sign-in")(self.sign_in)
        blueprint.get(oauth.CALLBACK_PATH)(self.callback)
        blueprint.post("/auth/sign-out")(self.sign_out)

    def sign_in(self) -> Response:
        if not self._settings.has_sign_in:
            abort(404, "Sign-in is not set up: the service has no public address, client id or client secret.")
        state, wanted = secrets.token_urlsafe(), request.args.get("next", "")
        response = redirect(oauth.sign_in_url(self._settings, state))
        return self._set_cookie(response, _SIGNING_IN, [state, wanted if _OWN_PATH.fullmatch(wanted) else "/"])

    def callback(self) -> Response:
        state, wanted, *saved = self._cookie(_SIGNING_IN) or ("", "/")
        if not state or not secrets.compare_digest(state.encode(), request.args.get("state", "").encode()):
            abort(400, "This sign-in did not start in this browser, or took too long. Please sign in again.")
        if "code" not in request.args:
            abort(403, "GitHub did not sign you in.")
        try:
            token = saved[0] if saved else oauth.token_for(self._settings, request.args["code"])
        except Refused as refusal:
            abort(403, f"GitHub did not sign you in: {refusal.reason}.")
        try:
            login = oauth.login_of(self._service.github.transport, token)
        except Refused:
            # The token may be too new. The code works only once, so keep the token in the cookie and reload the page.
            page = render_template("error.html", title="Signing you in", words=_NOT_YET, status=503)
            waiting = make_response(page, 503, {"Refresh": "3", "Retry-After": "3"})
            return waiting if saved else self._set_cookie(waiting, _SIGNING_IN, [state, wanted, token])
        response = self._set_cookie(redirect(self._root + wanted), _SIGNING_IN, None)
        return self._set_cookie(response, _VISITOR, [token, login])

    def sign_out(self) -> Response:
        return self._set_cookie(redirect(f"{self._root}/", 303), _VISITOR, None)

    def _set_cookie(self, response: Response, name: str, content: list[str] | None) -> Response:
        plain = json.dumps({name: content}).encode()
        encrypted = self._cipher.encrypt_at_time(plain, self._now()).decode() if content else ""
        is_secure = (self._settings.public_url or "").startswith("https:")
        lifetime = _LIFETIMES[name] if content else 0
        response.set_cookie(
            name, encrypted, lifetime, path=f"{self._root}/", secure=is_secure, httponly=True, samesite="Lax"
        )
        return response

    def _cookie(self, name: str) -> Any:
        """Decrypts a cookie. Its name is encrypted with it, so that one cookie cannot be passed off as the other."""
        encrypted, seconds = request.cookies.get(name, "").encode(), int(_LIFETIMES[name].total_seconds())
        try:
            return json.loads(self._cipher.decrypt_at_time(encrypted, seconds, self._now())).get(name)
        except InvalidToken:
            return None

    def _now(self) -> int:
        return int(self._service.clock().timestamp())
