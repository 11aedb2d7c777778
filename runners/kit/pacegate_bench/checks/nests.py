"""Takes a checked value apart, and summarises each number, array and text in it."""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import itertools
import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pacegate_bench.checks.sketches import Numbers, NumpyArray, TorchArray, sketch

_PARTS = 1000  # of one value
_DEPTH = 20
_SHORT_LIST = 8  # a longer list of numbers is one array, and a longer list of texts is one text
_PATH_LENGTH = 200
_DEVICE_LIBRARIES = ("jax", "jaxlib", "cupy", "tensorflow")

Part = dict[str, Any]


def summarise(value: object) -> list[Part]:
    """Return the parts of a value, each with its `path`. One that cannot be compared says what it is in `unread`."""
    parts = list(itertools.islice(_parts(value, "", 0), _PARTS + 1))
    parts[_PARTS:] = [{"path": "[…]", "unread": f"more than {_PARTS:,} parts"}] * (len(parts) > _PARTS)
    for part in parts:
        part["path"] = part["path"].encode(errors="replace").decode()
    return parts


def _parts(value: Any, path: str, depth: int) -> Iterator[Part]:
    try:
        found = _summary_or_children(value) if depth < _DEPTH else {"unread": "a nest that is too deep"}
    except (TypeError, ValueError, NotImplementedError):  # such as a JAX tracer, or a tensor on torch's meta device
        found = _unread(value)
    if isinstance(found, dict):
        yield {"path": path, **found}
        return
    is_empty = True
    for key, child in found:
        is_empty = False
        if len(path + key) > _PATH_LENGTH:  # the runner could not mask what was left of a secret that was cut
            key = f"[#{_text([key])['digest'][:8]}]"
        yield from _parts(child, path + key, depth + 1)
    if is_empty:
        yield {"path": path, **_text([])}


def _summary_or_children(value: Any) -> Part | Iterable[tuple[str, Any]]:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and isinstance(value, torch.Tensor):
        return _tensor(value, torch)
    if value is None or isinstance(value, (str, bytes, bytearray, enum.Enum)):
        return _text([value])
    if numpy and hasattr(value, "tocoo"):  # SciPy's sparse arrays
        entries = value.tocsr(copy=True)
        entries.sum_duplicates()
        return [(".shape", value.shape), *((f".{key}", getattr(entries, key)) for key in ("indptr", "indices", "data"))]
    if isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "items")):  # or a pandas DataFrame
        return ((f"[{key!r}]", child) for key, child in value.items())
    if numpy and (hasattr(value, "__array__") or hasattr(value, "__array_interface__") or _is_on_a_device(value)):
        return _array(value, numpy)
    if isinstance(value, numbers.Number):
        return _number(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return ((f".{each.name}", getattr(value, each.name)) for each in dataclasses.fields(value))
    if isinstance(value, (set, frozenset)):
        return _text(sorted(map(repr, value)))
    return _sequence(value) if isinstance(value, Sequence) else _unread(value)


def _number(value: Any) -> Part | Iterable[tuple[str, Any]]:
    if isinstance(value, complex):
        return sketch(Numbers([value.real, value.imag], (2,)))
    if isinstance(value, int) and not _fits_a_float(value):
        return _text([hex(value)])
    return sketch(Numbers([value if isinstance(value, int) else float(value)], ()))


def _sequence(items: Sequence[Any]) -> Part | Iterable[tuple[str, Any]]:
    if names := getattr(items, "_fields", None):
        return ((f".{name}", child) for name, child in zip(names, items))
    if len(items) > _SHORT_LIST:
        if all(isinstance(each, float) or (isinstance(each, int) and _fits_a_float(each)) for each in items):
            return sketch(Numbers(items, (len(items),)))
        if all(isinstance(each, (str, bytes)) for each in items):
            return _text(items)
    return itertools.chain([(" (length)", len(items))], ((f"[{index}]", child) for index, child in enumerate(items)))


def _tensor(tensor: Any, torch: Any) -> Part | Iterable[tuple[str, Any]]:
    tensor = tensor.detach()
    if hasattr(tensor, "to_local"):  # a DTensor; each rank checks its own shard
        tensor = tensor.to_local()
    if tensor.is_meta:
        return _unread(tensor)
    if tensor.is_nested:
        return ((f"[{index}]", child) for index, child in enumerate(tensor.unbind()))
    if tensor.is_mkldnn:
        tensor = tensor.to_dense()
    if tensor.layout != torch.strided:
        entries = tensor.to_sparse_coo().coalesce()
        return [(".shape", tuple(tensor.shape)), (".indices()", entries.indices()), (".values()", entries.values())]
    if tensor.is_complex():
        return [(".real", tensor.real), (".imag", tensor.imag)]
    return sketch(TorchArray(tensor, torch))


def _array(value: Any, numpy: Any) -> Part | Iterable[tuple[str, Any]]:
    array = NumpyArray(value if _is_on_a_device(value) else numpy.asarray(value), numpy)
    if array.kind == "c":
        return [(".real", array.source.real), (".imag", array.source.imag)]
    if array.kind in "biuf" or "float" in array.dtype or "int" in array.dtype:  # ml_dtypes has kinds of its own
        return sketch(array)
    items = numpy.asarray(value)
    if items.dtype.names:
        return ((f"[{name!r}]", items[name]) for name in items.dtype.names)
    return _sequence(items.reshape(-1).tolist()) if array.kind == "O" else _text(map(str, items.flat))


def _is_on_a_device(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in _DEVICE_LIBRARIES and hasattr(value, "dtype")


def _fits_a_float(value: int) -> bool:
    return abs(value) <= 2**53


def _text(items: Iterable[object]) -> Part:
    """Summarise things that must be exactly equal. Only a hash is kept, since text may hold a secret."""
    digest, length = hashlib.blake2b(digest_size=16), 0
    for item in items:
        text = item if isinstance(item, (str, bytes, bytearray)) else repr(item)
        digest.update(b"%d:" % len(text))
        digest.update(text.encode(errors="surrogatepass") if isinstance(text, str) else text)
        length += len(text)
    return {"digest": digest.hexdigest(), "length": length}


def _unread(value: object) -> Part:
    return {"unread": f"a {type(value).__name__}"[:_PATH_LENGTH]}
