"""Issues and renews an installation token, and handles GitHub's lag in accepting a new one.

A new token takes some seconds to reach all of GitHub's replicas. Until then a request may get 401, or the 403 or 404
that otherwise means "forbidden" or "missing". Replacing the token would only start the wait again, so it is kept, and
the caller is told when to retry. To make that rare, the next token is issued while the last one is still in use.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeVar

from pacegate_bot.github.errors import GitHubError, Refused, Throttled
from pacegate_bot.model.clock import Clock

Answer = TypeVar("Answer")
Sleep = Callable[[float], None]

USUAL_LAG = timedelta(seconds=10)  # after this, a token that has worked once is taken to work everywhere
LONGEST_LAG = timedelta(minutes=1)  # the same wait, for a token that has never worked

_SHORTEST_WAIT = timedelta(seconds=2)
_RENEW_BEFORE = timedelta(minutes=25)
_RETIRE_BEFORE = timedelta(minutes=15)  # long enough for a clone that starts with the token
_SIGNS_OF_LAG = (401, 403, 404)


class TokenNotReady(Throttled):
    """GitHub refused a token that it has just issued, and did nothing. Try again at `until`."""

    def __str__(self) -> str:
        return "GitHub does not accept its new token yet"


@dataclass
class Token:
    text: str = field(repr=False)
    issued_at: datetime
    expires_at: datetime
    has_worked: bool = False
    has_lagged: bool = False

    @property
    def new_until(self) -> datetime:
        return self.issued_at + (USUAL_LAG if self.has_worked else LONGEST_LAG)

    def is_new(self, now: datetime) -> bool:
        return now < self.new_until


class TokenManager:
    def __init__(
        self, issue: Callable[[], Token], try_out: Callable[[str], object], clock: Clock, sleep: Sleep | None
    ) -> None:
        """`try_out` sends a request that any working token may send. With `sleep`, `use` waits out a lag itself."""
        self._issue = issue
        self._try_out = try_out
        self._clock = clock
        self._sleep = sleep
        self.on_change: Callable[[str], None] = lambda token: None  # called with each token that comes into use
        self._lock = threading.Lock()
        self._token: Token | None = None
        self._next: Token | None = None

    def current(self) -> Token:
        with self._lock:
            now = self._clock()
            usable = [each for each in (self._token, self._next) if each and each.expires_at - now >= _RETIRE_BEFORE]
            if not usable:
                usable.append(self._issue())
            elif len(usable) == 1 and usable[0].expires_at - now < _RENEW_BEFORE:
                with suppress(GitHubError):  # the current token is still valid
                    usable.append(self._issue())
            if usable[0] is not self._token:
                self.on_change(usable[0].text)
            self._token, self._next = usable[0], usable[1] if len(usable) == 2 else None
            return usable[0]

    def forget(self, only: Token | None = None) -> None:
        """Drops the tokens. With `only`, does nothing if another thread has already replaced that token."""
        with self._lock:
            if only is None or only is self._token:
                self._token = self._next = None

    def use(self, send: Callable[[str], Answer]) -> Answer:
        """Calls `send` with a token, retrying if the token may be why it was refused. A refused call did nothing."""
        while True:
            try:
                return self._use(send)
            except TokenNotReady as lag:
                if self._sleep is None:
                    raise
                self._sleep(max((lag.until - self._clock()).total_seconds(), 0))

    def suspect_lag(self, text: str) -> None:
        """Raises `TokenNotReady` if this token, which git's server has refused, is new."""
        if (token := self._token) is None or token.text != text:  # replaced since, so the next try has another
            raise TokenNotReady(self._clock() + _SHORTEST_WAIT)
        if token.is_new(self._clock()):
            raise self._not_ready(token)

    def _use(self, send: Callable[[str], Answer]) -> Answer:
        token = self.current()
        try:
            return self._send(token, send)
        except Refused as refusal:
            if refusal.status != 401:
                raise
        self.forget(token)  # it was revoked before it expired
        return self._send(self.current(), send)

    def _send(self, token: Token, send: Callable[[str], Answer]) -> Answer:
        """Calls `send` with the token. Raises `TokenNotReady` if a new token's refusal may be due to lag.

        A new token's 403 or 404 is believed only if it repeats, the token works elsewhere, and it has never lagged.
        """
        is_new = token.is_new(self._clock())
        for is_first_try in (True, False):
            try:
                answer = send(token.text)
                break
            except Refused as refusal:
                if not is_new or refusal.status not in _SIGNS_OF_LAG:
                    raise
                if refusal.status == 401 or token.has_lagged or not self._works(token):
                    raise self._not_ready(token) from refusal
                if not is_first_try:
                    raise
        token.has_worked = True
        token.has_lagged |= not is_first_try
        return answer

    def _works(self, token: Token) -> bool:
        if not token.has_worked:
            with suppress(Refused):
                self._try_out(token.text)
                token.has_worked = True
        return token.has_worked

    def _not_ready(self, token: Token) -> TokenNotReady:
        token.has_lagged, now = True, self._clock()
        wait = min(max(now - token.issued_at, _SHORTEST_WAIT), USUAL_LAG)
        return TokenNotReady(min(now + wait, token.new_until))
