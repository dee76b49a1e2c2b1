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
        rows = evidence.with_neighbours(first, _SURELY_NOT)
        for place, chance, row in zip(evidence.places, first, rows, strict=True):
            chances[place] = chance if chance < _SURELY_NOT else self._second(row)
        return chances


@cache
def shipped_model() -> BlockModel:
    return BlockModel(json.loads(files(__package__).joinpath("model.json").read_bytes()))


def _compile(trees: list[Any]) -> Callable[[Row], float]:
    used: set[int] = set()

    def spell(tree: Any) -> str:
        if not isinstance(tree, list):
            return repr(float(tree))
        feature, limit, low, high = tree
        used.add(int(feature))
        return f"({spell(low)} if x{int(feature)} <= {float(limit)!r} else {spell(high)})"

    # Python compares two floats in local names far sooner than a list's item, which may be an int, with a float.
    sums = [f"total += {spell(tree)}" for tree in trees]
    lines = [*(f"x{feature} = row[{feature}] + 0.0" for feature in sorted(used)), "total = 0.0", *sums]
    names: dict[str, Any] = {"exp": math.exp}
    exec(f"def judge(row): {'; '.join(lines)}; return 1 / (1 + exp(-total))", names)  # It holds nothing but numbers.
    judge: Callable[[Row], float] = names["judge"]
    return judge
