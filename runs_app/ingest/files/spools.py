"""Keeps what has been read of a file compressed, since objects take many times the space of their text."""

import pickle
import zlib
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import Generic, TypeVar

T = TypeVar("T")
_BLOCK_BYTES = 1024**2


class Spool(Generic[T]):
    """A list that can only be added to and gone through. Each pass gives fresh copies."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._open = bytearray()

    def append(self, item: T) -> None:
        self._open += pickle.dumps(item)
        if len(self._open) >= _BLOCK_BYTES:
            self._blocks.append(zlib.compress(self._open, 1))
            self._open = bytearray()

    def __iter__(self) -> Iterator[T]:
        for block in chain(map(zlib.decompress, self._blocks), [bytes(self._open)]):
            stream = BytesIO(block)
            while stream.tell() < len(block):
                yield pickle.load(stream)
