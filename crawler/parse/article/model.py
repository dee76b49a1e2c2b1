"""Two rounds of boosted decision trees, which give each block its chance of being main text.

`python -m bench.articles train` makes model.json. A tree is a leaf's value, or `[feature, limit, low, high]`.
"""

import json
import math
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from crawler.parse.article.features import Evidence, Row

_SURELY_NOT = 0.01
"""The second round cannot save a block that the first gives less than this."""


class BlockModel:
    """The trees, turned into Python expressions, which run several times as fast as a loop over their nodes."""

    def __init__(self, rounds: list[list[Any]]) -> None:
        self._first, self._second = map(_compile, rounds)

    def chances(self, evidence: Evidence) -> list[float]:
        """One for each block of the page."""
        first = list(map(self._first, evidence.rows))
        chances = [0.0] * len(evidence.layout.blocks)
        for place, chance, row in zip(evidence.places, first, evidence.with_neighbours(first), strict=True):
            chances[place] = chance if chance < _SURELY_NOT else self._second(row)
        return chances


@cache
def shipped_model() -> BlockModel:
    return BlockModel(json.loads(files(__package__).joinpath("model.json").read_bytes()))


def _compile(trees: list[Any]) -> Callable[[Row], float]:
    def spell(tree: Any) -> str:
        if not isinstance(tree, list):
            return repr(float(tree))
        feature, limit, low, high = tree
        return f"({spell(low)} if row[{int(feature)}] <= {float(limit)!r} else {spell(high)})"

    source = f"lambda row: 1 / (1 + exp(-sum([{', '.join(map(spell, trees))}])))"
    judge: Callable[[Row], float] = eval(source, {"exp": math.exp})  # It holds nothing but numbers.
    return judge
