"""The runner's calls to the service."""

import threading

import requests

from runners.protocol import API_ROOT, Assignment, Credentials, JobResult, Leased, LogChunk, Message, Offer, Report


class Unreachable(Exception):
    """The service gave no usable answer. Every call may be repeated."""


class Rejected(Exception):
    """The service will refuse this call however often it is made."""


class TooLarge(Rejected):
    """For the service, or for a proxy in front of it."""


class JobGone(Exception):
    """The job was cancelled, or given to another runner."""


class Client:
    def __init__(self, server: str, token: str) -> None:
        self._root = server.rstrip("/") + API_ROOT
        self._token = token
        self._session = requests.Session()
        self._one_at_a_time = threading.Lock()

    def claim(self, offer: Offer) -> Assignment | None:
        answer = self._post("/claim", offer)
        return Assignment.model_validate_json(answer) if answer else None

    def checkout_token(self, job: Assignment) -> str | None:
        answer = self._post(f"/jobs/{job.job_id}/credentials", Leased(lease=job.lease))
        return Credentials.model_validate_json(answer).token

    def send_log(self, job: Assignment, offset: int, text: str) -> None:
        self._post(f"/jobs/{job.job_id}/log", LogChunk(lease=job.lease, offset=offset, text=text))

    def report(self, job: Assignment, result: JobResult) -> None:
        self._post(f"/jobs/{job.job_id}/result", Report(lease=job.lease, result=result))

    def release(self, job: Assignment) -> None:
        self._post(f"/jobs/{job.job_id}/release", Leased(lease=job.lease))

    def close(self) -> None:
        self._session.close()

    def _post(self, path: str, message: Message) -> bytes:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with self._one_at_a_time:
                response = self._session.post(
                    self._root + path, message.model_dump_json().encode(), headers=headers, timeout=20
                )
        except requests.RequestException as error:
            raise Unreachable(str(error)) from error
        if response.status_code == 409:
            raise JobGone
        if response.status_code == 413:
            raise TooLarge(_explanation(response))
        if response.status_code >= 500 or response.status_code in (408, 429):
            raise Unreachable(_explanation(response))
        if not response.ok or (response.content and "json" not in response.headers.get("Content-Type", "")):
            raise Rejected(_explanation(response))
        return response.content


def _explanation(response: requests.Response) -> str:
    try:
        return str(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return f"{response.url} answered {response.status_code}, and not as Pacegate does"
