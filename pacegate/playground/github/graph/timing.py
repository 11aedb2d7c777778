"""GitHub's time limit for a GraphQL query, and the responses that it gives when one is exceeded."""

from pacegate.playground.github.render import Json

TIME_LIMIT = 10.0

_TOO_LATE = "We couldn't respond to your request in time. Sorry about that. Please try resubmitting your request."
_WENT_WRONG = "Something went wrong while executing your query. This may be the result of a timeout."
_TOO_MUCH = {"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded."}

# Pairs of a body and a status.
TIMEOUTS: tuple[tuple[Json | str, int], ...] = (
    ("<html><head><title>502 Bad Gateway</title></head></html>", 502),
    ({"message": _TOO_LATE}, 504),
    ({"data": None, "errors": [{"message": _WENT_WRONG}]}, 502),
    ({"data": {"repository": None}, "errors": [_TOO_MUCH | {"path": ["repository"]}]}, 200),
)
