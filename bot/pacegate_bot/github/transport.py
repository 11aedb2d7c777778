"""Sends one REST or GraphQL request through PyGithub, with its retries off, and raises failures as `errors`."""

import json
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote

import requests
from github import Github
from github.Requester import Requester

from pacegate_bot.github import documents
from pacegate_bot.github.errors import QueryFailed, RateLimited, Refused, Unavailable
from pacegate_bot.github.page_sizes import PageSizes
from pacegate_bot.github.query_time import QueryTime
from pacegate_bot.github.rate_limits import RateLimitWatch
from pacegate_bot.model.clock import Clock

API_VERSION = "2022-11-28"
CHECK_FIELDS = ("statusCheckRollup", "checkSuites")
_GUARDED_FIELDS = (*CHECK_FIELDS, "branchProtectionRule", "refUpdateRule", "mergeQueue", "headRepositoryOwner")
_REPOSITORY = re.compile(r"/repos/[^/]+/[^/]+")
# Phrases that mean a rate limit. "submitted too quickly" comes with status 422, as if the request were malformed.
_SLOW_DOWN = ("rate limit", "abuse detection", "submitted too quickly")
_TOO_HEAVY = ("resource limits", "resource_limits", "max_node_limit", "timeout", "timedout", "your request in time")
_ABOUT_A_NAME = ("NOT_FOUND", "FORBIDDEN")
TIMED_OUT_AFTER = 9  # seconds; GitHub ends a query after ten
_LONGEST_QUERY = 15  # seconds; any longer was spent in the network, not by GitHub
_RETRIES_AFTER_TIMEOUT = 2  # each may take ten seconds, so more are left to the reconcile's retry
_SUBJECT_VARIABLES = ("owner", "name", "number", "sha", "review", "organization")

Withheld = tuple[tuple[str | int, ...], ...]  # the paths of the fields that GraphQL would not show


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    data: Any
    date: datetime  # on GitHub's clock
    withheld: Withheld = ()

    @property
    def is_unchanged(self) -> bool:
        return self.status == 304

    @property
    def has_next_page(self) -> bool:
        return 'rel="next"' in self.headers.get("link", "")


class Transport:
    def __init__(self, api_url: str, clock: Clock) -> None:
        self._api_url = api_url
        self._is_older_server = False
        self._clock = clock
        self._local = threading.local()
        self.rate_limits = RateLimitWatch(clock)
        self.query_time = QueryTime(clock)
        self._page_sizes = PageSizes(clock)

    @property
    def _requester(self) -> Requester:
        # PyGithub keeps a request's fields on a shared connection, so threads cannot share a client.
        if not hasattr(self._local, "requester"):
            self._local.requester = Github(
                base_url=self._api_url,
                user_agent="pacegate",
                api_version=API_VERSION,
                retry=None,  # the default repeats a POST on a 502, which posts a comment eleven times
                seconds_between_requests=None,
                seconds_between_writes=None,
            ).requester
        requester: Requester = self._local.requester
        return requester

    def send(
        self, verb: str, path: str, token: str, body: Any = None, query: dict[str, Any] | None = None, etag: str = ""
    ) -> Response:
        """Sends a REST request. If `etag` still matches, the response is an empty 304 that costs no rate limit."""
        response = self._exchange(verb, path, token, body, query, etag)
        if response.status == 307:
            return self.send(verb, self._moved(path, response), token, body, query, etag)
        return self._checked(response, f"{verb} {path}")

    def _exchange(
        self, verb: str, path: str, token: str, body: Any, query: dict[str, Any] | None = None, etag: str = ""
    ) -> Response:
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        headers |= {"If-None-Match": etag} if etag else {}
        try:
            status, received, text = self._requester.requestJson(verb, path, query, headers, body)
        except (requests.RequestException, RuntimeError) as error:
            raise Unavailable(f"{verb} {path}: {error}") from error
        try:
            data = json.loads(text) if text else None
        except ValueError:
            if status < 300:
                raise Unavailable(f"{verb} {path}: the answer is not JSON; check PACEGATE_GITHUB_URL") from None
            data = None
        date = parsedate_to_datetime(received["date"]).astimezone(UTC) if "date" in received else self._clock()
        self.rate_limits.note(token, received, date)
        return Response(status, received, data, date)

    def _checked(self, response: Response, request: str) -> Response:
        if (status := response.status) < 300 or response.is_unchanged:
            return response
        reason = _reason(response.data)
        if status == 429 or (status in (403, 422) and _is_rate_limit(response, reason)):
            raise self._rate_limited(response)
        raise Unavailable(f"{request}: {reason} (HTTP {status})") if status >= 500 else Refused(status, reason, request)

    def _moved(self, path: str, response: Response) -> str:
        """Returns the path that a write to a renamed repository is redirected to. PyGithub follows only reads."""
        location, named = response.headers.get("location", ""), _REPOSITORY.match(path)
        by_id = re.match(rf"{re.escape(self._api_url.rstrip('/'))}(/repositories/\d+)([^?]*)", location)
        if not (named and by_id and unquote(by_id[2]) == unquote(path[named.end() :])):
            raise Unavailable(f"{path} has moved to {location}")
        return by_id[1] + path[named.end() :]

    def graphql(self, token: str, operation: str, variables: Mapping[str, Any]) -> Response:
        """Runs an operation of queries.graphql. It raises on a partial result: errors come with status 200."""
        is_older = self._is_older_server
        response = self._checked(self._query(token, operation, variables), f"POST {self._requester.graphql_url}")
        answer = response.data if isinstance(response.data, dict) else {}
        reported = answer.get("errors") or ()
        if not (errors := [each for each in reported if not _is_tolerable(each)]):
            if not answer.get("data"):
                raise Unavailable(f"GitHub's answer to the query {operation} is empty")
            return replace(response, data=answer["data"], withheld=tuple(tuple(each["path"]) for each in reported))
        message = "; ".join(str(error.get("message")) for error in errors)
        if not is_older and "'stack'" in message:
            self._is_older_server = True
            return self.graphql(token, operation, variables)
        kinds = {error.get("type") for error in errors}
        if kinds & {"RATE_LIMITED", "RATE_LIMIT"} or _is_rate_limit(response, message):
            raise self._rate_limited(response)
        raise Refused(404, message) if kinds == {"NOT_FOUND"} else QueryFailed(message)

    def _query(self, token: str, operation: str, variables: Mapping[str, Any]) -> Response:
        """Sends a query, and retries one that timed out, with the page sizes that `PageSizes` then gives.

        A quick 502 or 504 with no explanation may equally be an outage, so it is recorded but not retried here.
        """
        key = operation, *map(variables.get, _SUBJECT_VARIABLES)
        for _ in range(1 + _RETRIES_AFTER_TIMEOUT):
            halvings = self._page_sizes.halvings(key)
            request = documents.request_for(operation, variables, halvings, is_older=self._is_older_server)
            response, seconds = self._timed(token, request)
            is_certain = _says_too_heavy(response.data) or (response.status >= 500 and seconds >= TIMED_OUT_AFTER)
            if documents.can_shrink(operation) and (is_certain or response.status in (502, 504)):
                if self._page_sizes.note_failure(key, is_certain=is_certain) and is_certain:
                    continue
            elif response.status == 200:
                self._page_sizes.note_answer(key, seconds)
            break
        return response

    def _timed(self, token: str, request: Mapping[str, Any]) -> tuple[Response, float]:
        started_at = self._clock()
        try:
            response = self._exchange("POST", self._requester.graphql_url, token, request)
        except Unavailable as error:
            if not isinstance(error.__cause__, requests.ReadTimeout):
                raise
            response = Response(504, {}, {"message": "no answer came before the timeout"}, self._clock())
        seconds = min((self._clock() - started_at).total_seconds(), _LONGEST_QUERY)
        if (installation_id := self.rate_limits.installation_of(token)) is not None:
            self.query_time.note(installation_id, seconds)
        return response, seconds

    def _rate_limited(self, response: Response) -> RateLimited:
        headers = response.headers
        if headers.get("retry-after", "").isdigit():
            wait = timedelta(seconds=int(headers["retry-after"]))
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            wait = datetime.fromtimestamp(float(headers["x-ratelimit-reset"]), UTC) - response.date
        else:
            return RateLimited(None)
        return RateLimited(self._clock() + max(wait, timedelta(seconds=1)))


def _is_tolerable(error: Mapping[str, Any]) -> bool:
    """Whether the rest of the response is usable without the field that this error is about.

    Requested teams, checks and protection each need a permission that the bot may not have. A fork's organisation may
    block the token by SAML or an IP allow list; its owner then reads as a deleted account, which is untrusted. A login
    in a repeated field may not exist.
    """
    path, kind = error.get("path") or (), error.get("type")
    if kind == "NOT_FOUND" and path and re.fullmatch(r"each\d+", str(path[-1])):
        return True
    if "requestedReviewer" in path:
        return not _says_too_heavy({"errors": [error]})
    return kind == "FORBIDDEN" and not set(path).isdisjoint(_GUARDED_FIELDS)


def _says_too_heavy(answer: Any) -> bool:
    """Whether a response says that the query was too costly. Errors that may quote a user-chosen name are ignored."""
    if not isinstance(answer, dict):
        return False
    errors = (each for each in answer.get("errors") or () if isinstance(each, dict))
    said = [f"{each.get('type')} {each.get('message')}" for each in errors if each.get("type") not in _ABOUT_A_NAME]
    return any(words in text.lower() for text in (str(answer.get("message")), *said) for words in _TOO_HEAVY)


def _reason(answer: Any) -> str:
    """Joins a response's message and its errors, since "Validation Failed" alone explains nothing."""
    if not isinstance(answer, dict):
        return "no explanation"
    details = (
        each.get("message") or f"{each.get('field')} is {each.get('code')}" if isinstance(each, dict) else each
        for each in answer.get("errors") or ()
    )
    return ": ".join(map(str, [answer.get("message"), *details]))


def _is_rate_limit(response: Response, message: str) -> bool:
    is_spent = "retry-after" in response.headers or response.headers.get("x-ratelimit-remaining") == "0"
    return is_spent or any(words in message.lower() for words in _SLOW_DOWN)
