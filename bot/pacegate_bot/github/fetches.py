"""Read-only git and Git LFS requests that the service makes with its own token on a runner's behalf."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import requests

from pacegate_bot.github.errors import Unavailable
from pacegate_bot.model.facts import Repository

LFS_JSON = "application/vnd.git-lfs+json"

_TIMEOUTS = (15, 300)  # to connect, and between two reads while GitHub packs a large repository


class Fetches:
    """Fetches from one repository. Responses are streamed, and the caller must close them."""

    def __init__(self, repository: Repository, token: str) -> None:
        self._url = repository.clone_url
        self._token = token

    def references(self, headers: Mapping[str, str]) -> requests.Response:
        return self._send("GET", f"{self._url}/info/refs?service=git-upload-pack", headers)

    def pack(self, request_body: bytes, headers: Mapping[str, str]) -> requests.Response:
        return self._send("POST", f"{self._url}/git-upload-pack", headers, data=request_body)

    def locate_large_files(self, objects: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Calls the LFS batch API. Each returned object has a download action or an error."""
        batch = {"operation": "download", "transfers": ["basic"], "objects": objects}
        headers = {"Accept": LFS_JSON, "Content-Type": LFS_JSON}
        with self._send("POST", f"{self._url}/info/lfs/objects/batch", headers, json=batch) as answer:
            try:
                return list(answer.json()["objects"])
            except (requests.RequestException, KeyError, TypeError):
                raise Unavailable(f"Git LFS answered with status {answer.status_code} and no objects") from None

    def large_file(self, action: Mapping[str, Any]) -> requests.Response:
        return self._send("GET", action["href"], action.get("header") or {})

    def is_self_contained(self, action: Mapping[str, Any]) -> bool:
        """Whether a download action is a signed link to a storage host, which a runner can follow by itself."""
        return not (self._is_on_github(action["href"]) or action.get("header") or self._token in action["href"])

    def _is_on_github(self, url: str) -> bool:
        return urlsplit(url)[:2] == urlsplit(self._url)[:2]

    def _send(self, verb: str, url: str, headers: Mapping[str, str], **body: Any) -> requests.Response:
        is_ours = self._is_on_github(url) and "authorization" not in map(str.lower, headers)
        login = ("x-access-token", self._token) if is_ours else lambda request: request  # never that of ~/.netrc
        try:
            return requests.request(verb, url, headers=headers, auth=login, stream=True, timeout=_TIMEOUTS, **body)
        except requests.RequestException as error:
            raise Unavailable(f"{verb} {urlsplit(url).path}: {type(error).__name__}") from error
