"""Conditional requests with ETags, for the lists that a client polls."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Response, g, make_response, request
from flask.typing import ResponseReturnValue

from pacegate.playground.github.rest.common import bearer, hub


def conditional(route: Callable[..., ResponseReturnValue]) -> Callable[..., Response]:
    """Add ETags to a route. One is valid only for the token that got it, and a 304 costs no rate limit."""

    @wraps(route)
    def answer(**arguments: Any) -> Response:
        response = make_response(route(**arguments))
        etag = f'W/"{hashlib.sha256(bearer().encode() + response.get_data()).hexdigest()}"'
        if request.headers.get("If-None-Match") == etag:
            response = Response(status=304)
            g.headers = hub().faults.spend(hub().authenticate(bearer()).rate_limit_key, "core", hub().now(), cost=-1)
        response.headers["ETag"] = etag
        return response

    return answer
