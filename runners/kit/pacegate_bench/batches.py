"""Takes batches from a loader, and finds how much work each holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any, TypeVar, Union

T = TypeVar("T")
Work = Union[float, Callable[[Any], float], None]

_WHOLE_BATCHES = ("steps", "batches", "iterations", "it")


def rounds(loader: Iterable[T]) -> Iterator[T]:
    """Yield the loader's batches round after round, until a round has none. Nothing is kept from an earlier round."""
    has_batches = True
    while has_batches:
        has_batches = False
        for batch in loader:
            has_batches = True
            yield batch


def work_in(work: Work, unit: str) -> Callable[[Any], float]:
    """Return the function that gives a batch's work."""
    if callable(work):
        return work
    if work is not None or unit in _WHOLE_BATCHES:
        fixed = 1 if work is None else work
        return lambda _: fixed
    size = _tokens if unit == "tokens" else _samples

    def found(batch: Any) -> float:
        if (amount := size(batch)) is None:
            raise TypeError(
                f"cannot count the {unit} in a {type(batch).__name__}; pass work, as a number or a function"
            )
        return amount

    return found


def _samples(batch: Any) -> int | None:
    """Return the length of the batch's first array, or else of its first list of samples."""
    if shape := _shape(batch):
        return int(shape[0])
    if not isinstance(batch, (tuple, list, Mapping)):
        return len(batch) if isinstance(batch, Sized) and not isinstance(batch, (str, bytes)) else None
    fields = list(batch.values()) if isinstance(batch, Mapping) else batch
    if lengths := [shape[0] for shape in map(_shape, fields) if shape]:
        is_list_of_samples = isinstance(batch, list) and len(lengths) == len(batch) and len(set(lengths)) > 1
        return len(batch) if is_list_of_samples else int(lengths[0])
    if not (nested := [each for each in fields if isinstance(each, (tuple, list, Mapping))]):
        return None if isinstance(batch, Mapping) else len(batch)
    if isinstance(batch, list) and all(isinstance(each, Mapping) for each in batch):
        return len(batch)
    is_numbered = isinstance(batch, tuple) and len(batch) == 2 and isinstance(batch[0], int)  # by enumerate
    return _samples(nested[0]) if is_numbered or isinstance(nested[0], Mapping) else len(nested[0])


def _tokens(batch: Any) -> int | None:
    """Return the number of positions, padding included, in `input_ids` or else in the first array."""
    while isinstance(batch, (tuple, list, Mapping)):
        batch = batch["input_ids"] if isinstance(batch, Mapping) and "input_ids" in batch else _first(batch)
    shape = _shape(batch)
    return int(shape[0] * (shape[1] if len(shape) > 1 else 1)) if shape else None


def _first(fields: Any) -> Any:
    return next(iter(fields.values() if isinstance(fields, Mapping) else fields), None)


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(getattr(value, "shape", ()))
