"""Inputs that are nearly right, which reach further into a parser than noise does."""

import os

from hypothesis import settings
from hypothesis import strategies as st

bounded = settings(max_examples=int(os.environ.get("RABBIT_CRAWLER_FUZZ_EXAMPLES", 120)))


def soup(*tokens):
    """Text made of a format's own pieces in any order, and a little else."""
    pieces = st.tuples(st.sampled_from(tokens), st.sampled_from(tokens), st.just("") | st.text(max_size=1))
    return st.lists(pieces.map("".join), max_size=14).map("".join)


@st.composite
def damaged(draw, sound):
    """Sound bytes with a few runs replaced, dropped or doubled."""
    data = draw(sound)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.sampled_from([0, 1, 1, 4, 30, len(data)]))
        data = data[:start] + draw(st.binary(max_size=4) | st.just(data[start:end] * 2)) + data[end:]
    return data
