"""Reads a file as text, within a size limit. It may be gzipped, and in UTF-8, UTF-16 or Latin-1."""

import gzip
import io
import json
import zlib
from pathlib import Path
from typing import BinaryIO

from pacegate_runner.formats.metric import UnreadableResult

SIZE_LIMIT = 50 * 1024 * 1024

_GZIP_MARK = b"\x1f\x8b"
_AS_CP1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def text_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return text_of_stream(file)


def text_of_stream(stream: BinaryIO) -> str:
    data = stream.read(SIZE_LIMIT + 1)
    if data.startswith(_GZIP_MARK) and len(data) <= SIZE_LIMIT:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(SIZE_LIMIT + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise UnreadableResult(f"damaged gzip data ({error}). Check that the tool finished writing it") from None
    if len(data) > SIZE_LIMIT:
        raise UnreadableResult(f"larger than the limit of {SIZE_LIMIT >> 20} MB. Save summaries without raw samples")
    # The json module detects UTF-16 by its byte order mark or its zero bytes, in any text. Statistical detectors
    # misread logs that have colour codes or progress bars.
    is_padded = data.startswith(b"\0") and 0 not in data[-2:]  # a log that was truncated while its writer had it open
    if not (is_padded or (encoding := json.detect_encoding(data)).startswith("utf-8")):
        return data.decode(encoding, errors="replace")
    # Only the invalid bytes are read as cp1252, so that one stray byte does not spoil every µ that is valid UTF-8.
    return data.decode("utf-8-sig", errors="surrogateescape").translate(_AS_CP1252)
