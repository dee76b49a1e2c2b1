"""Sketches of texts, by which reprints are found without comparing every pair."""

import operator
import re
from array import array
from hashlib import blake2b

from rensa import RMinHash

from crawler.parse.text.letters import fold

SAME_STORY = 0.6
"""The share of their runs of four words that two texts must have in common: their Jaccard similarity."""

_HASHES, _BAND = 128, 4
"""With 32 bands of 4, texts that are 0.6 alike share a band 99 times in 100."""
_RUN = 4
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def sketch_of(text: str) -> bytes:
    """Each Chinese character counts as a word."""
    words = _TOKEN.findall(fold(text))
    runs = list(map(" ".join, zip(*(words[start:] for start in range(_RUN)), strict=False)))
    minhash = RMinHash(_HASHES, 1)
    minhash.update(runs or [ascii(text)])
    return array("I", minhash.digest()).tobytes()


def bands_of(sketch: bytes) -> list[int]:
    """Keys of which near duplicates very likely share one."""
    step = len(sketch) * _BAND // _HASHES
    digests = (blake2b(sketch[at : at + step], digest_size=7, salt=b"%d" % at) for at in range(0, len(sketch), step))
    return [int.from_bytes(digest.digest()) for digest in digests]


def similarity(one: bytes, other: bytes) -> float:
    return float(sum(map(operator.eq, array("I", one), array("I", other)))) / _HASHES
