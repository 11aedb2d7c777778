"""Reduces an array of any size to a few hundred numbers, a chunk at a time.

A small array is kept whole. A larger one is cut, in row-major order, into blocks. Each block gives its root mean square
and one random projection: the sum of its elements under fixed random weights, scaled to the size of one element. The
difference between two projections is, on average, the root mean square of the elements' differences, wherever in the
block they lie. The result depends on the values and the shape alone, not on the library, the device or the strides.
"""

from __future__ import annotations

import base64
import math
import random
import struct
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

_WHOLE = 512  # elements
_BLOCKS = 256
_WIDEST_ROW = 4096
_HOST_CHUNK = 2**16  # elements; it fits the CPU's cache
_DEVICE_CHUNK = 2**22
_MASK = 1e38  # attention masks use float32's or bfloat16's extreme for infinity, which would drown all other values
_LARGEST = 1e140  # so that sums of squares stay finite


class Array(Protocol):
    """One library's array. A chunk is a flat run of its elements in float64."""

    source: Any
    shape: tuple[int, ...]
    dtype: str
    chunk_size: int

    def chunk(self, piece: Any) -> Any:
        """Convert a slice of `source`."""

    def joined(self, first: Any, second: Any) -> Any: ...

    def totals(self, chunk: Any, weights: Sequence[float], non_finite: list[int]) -> tuple[list[float], list[float]]:
        """Return the weighted sum and the sum of squares of each row, which is as long as `weights`."""


def sketch(array: Array) -> dict[str, Any]:
    size, non_finite = math.prod(array.shape), [0, 0, 0]  # NaN, +inf and −inf, which count as 0 in the sums
    found: dict[str, Any] = {"shape": array.shape, "dtype": array.dtype, "non_finite": non_finite}
    if size <= _WHOLE:
        values = array.totals(array.chunk(array.source), [1.0], non_finite)[0] if size else []
        return {**found, "values": _packed(values)}
    width, generator = min(math.ceil(size / _BLOCKS), _WIDEST_ROW), random.Random(0)
    weights = [_weight(generator) for _ in range(width)]
    rows = math.ceil(size / width)
    blocks, row = min(rows, _BLOCKS), 0
    sums, squares, lengths = [0.0] * blocks, [0.0] * blocks, [0] * blocks
    for chunk in _whole_rows(array, width):
        for total, square in zip(*array.totals(chunk, weights[: len(chunk)], non_finite)):
            block = row * blocks // rows
            sums[block] += total * _weight(generator)  # so that rows which trade places are seen
            squares[block] += square
            lengths[block] += min(width, len(chunk))
            row += 1
    values = [total / math.sqrt(length) for total, length in zip(sums, lengths)]
    norms = [math.sqrt(square / length) for square, length in zip(squares, lengths)]
    return {**found, "values": _packed(values), "norms": _packed(norms)}


def _weight(generator: random.Random) -> float:
    """Return a weight whose size is near 1. Of the generator's methods, only `random` is the same in every Python."""
    draw = generator.random() - 0.5
    return math.copysign(0.6 + 1.5 * abs(draw), draw)


def _packed(values: Sequence[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(values)}d", *values)).decode()


def _whole_rows(array: Array, width: int) -> Iterator[Any]:
    """Yield chunks of whole rows, and then the shorter last row if there is one."""
    rest: Any = ()
    for piece in _slices(array.source, array.shape, array.chunk_size):
        chunk = array.joined(rest, array.chunk(piece)) if len(rest) else array.chunk(piece)
        if end := len(chunk) - len(chunk) % width:
            yield chunk[:end]
        rest = chunk[end:]
    if len(rest):
        yield rest


def _slices(source: Any, shape: tuple[int, ...], limit: int) -> Iterator[Any]:
    """Yield slices of at most `limit` elements. Flattening first would copy an array that is not contiguous."""
    inner = math.prod(shape[1:])
    if math.prod(shape) <= limit:
        yield source
    elif inner > limit:
        for index in range(shape[0]):
            yield from _slices(source[index], shape[1:], limit)
    else:
        for start in range(0, shape[0], limit // inner):
            yield source[start : start + limit // inner]


def _infinity(dtype: str) -> float:
    return _MASK if dtype in ("float32", "bfloat16") else math.inf


class Numbers:
    """Python's own numbers."""

    chunk_size = _HOST_CHUNK

    def __init__(self, source: Sequence[float], shape: tuple[int, ...]) -> None:
        self.source: Any = source if isinstance(source, (list, tuple)) else list(source)
        self.shape = shape
        self.dtype = "int" if all(isinstance(each, int) for each in source) else "float"

    def chunk(self, piece: Any) -> Any:
        return list(map(float, piece))

    def joined(self, first: Any, second: Any) -> Any:
        return first + second

    def totals(self, chunk: Any, weights: Sequence[float], non_finite: list[int]) -> tuple[list[float], list[float]]:
        for index, count in enumerate((sum(map(math.isnan, chunk)), chunk.count(math.inf), chunk.count(-math.inf))):
            non_finite[index] += count
        finite = [min(max(each, -_LARGEST), _LARGEST) if math.isfinite(each) else 0.0 for each in chunk]
        rows = [finite[start : start + len(weights)] for start in range(0, len(finite), len(weights))]
        sums = [sum(each * weight for each, weight in zip(row, weights)) for row in rows]
        return sums, [sum(each * each for each in row) for row in rows]


class _Vectorised:
    """The arithmetic that torch and NumPy spell alike. It avoids matrix products, for which a GPU keeps a workspace."""

    dtype: str

    def __init__(self, source: Any, library: Any) -> None:
        self.source = source
        self.shape = tuple(map(int, source.shape))
        self._library = library
        self._weights: Any = ()

    def joined(self, first: Any, second: Any) -> Any:
        return self._library.concatenate((first, second))

    def totals(self, chunk: Any, weights: Sequence[float], non_finite: list[int]) -> tuple[list[float], list[float]]:
        if len(self._weights) != len(weights):
            self._weights = self._vector(weights, chunk)
        rows = chunk.reshape(-1, len(weights))
        squares = (rows * rows).sum(1).tolist()
        if not sum(squares) < _MASK**2:  # also if it is NaN
            infinity = _infinity(self.dtype)
            for index, found in enumerate((rows != rows, rows >= infinity, rows <= -infinity)):
                non_finite[index] += int(found.sum())
            rows = self._library.where(abs(rows) < infinity, rows, 0.0).clip(-_LARGEST, _LARGEST)
            squares = (rows * rows).sum(1).tolist()
        return (rows * self._weights).sum(1).tolist(), squares

    def _vector(self, values: Sequence[float], like: Any) -> Any:
        raise NotImplementedError


class TorchArray(_Vectorised):
    """A dense, real and detached tensor. It is reduced on its own device."""

    def __init__(self, source: Any, library: Any) -> None:
        super().__init__(source, library)
        self.dtype = str(source.dtype).removeprefix("torch.")
        self.chunk_size = _HOST_CHUNK if source.device.type == "cpu" else _DEVICE_CHUNK

    def chunk(self, piece: Any) -> Any:
        piece = piece.dequantize() if piece.is_quantized else piece
        piece = piece if piece.device.type in ("cpu", "cuda") else piece.cpu()  # others may have no float64
        return piece.to(self._library.float64).reshape(-1)

    def _vector(self, values: Sequence[float], like: Any) -> Any:
        return like.new_tensor(values)


class NumpyArray(_Vectorised):
    """A NumPy array, or an array of JAX, CuPy or TensorFlow, which is copied to the host a chunk at a time."""

    def __init__(self, source: Any, library: Any) -> None:
        super().__init__(source, library)
        dtype = library.dtype(getattr(source.dtype, "as_numpy_dtype", source.dtype))
        self.dtype, self.kind = dtype.name, dtype.kind
        self.chunk_size = _HOST_CHUNK if isinstance(source, library.ndarray) else _DEVICE_CHUNK

    def chunk(self, piece: Any) -> Any:
        on_host = piece.get() if type(piece).__module__.startswith("cupy") else piece
        return self._library.asarray(on_host).astype("float64", order="C").reshape(-1)

    def totals(self, chunk: Any, weights: Sequence[float], non_finite: list[int]) -> tuple[list[float], list[float]]:
        with self._library.errstate(all="ignore"):
            return super().totals(chunk, weights, non_finite)

    def _vector(self, values: Sequence[float], like: Any) -> Any:
        return self._library.asarray(values)
