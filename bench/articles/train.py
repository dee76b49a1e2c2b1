"""Makes the model from the labelled pages. It needs lightgbm, and Trafilatura for the pages with only snippets."""

from dataclasses import dataclass

import lightgbm
import numpy

from bench.articles.scores import holds, tokens, trafilatura_answer
from crawler.parse.article.features import Evidence, style_of
from crawler.parse.article.page import ArticlePage

SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.13,
    "num_leaves": 8,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.35,
    "lambda_l2": 10,
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "seed": 1,
    "verbose": -1,
}
TREES = 90, 40
PARTS = 3
SURE_WEIGHT = 4.0


@dataclass
class Example:
    """A page's blocks with their labels, and how much each counts."""

    fold: int
    evidence: Evidence
    labels: list
    weights: list


def example_of(case, teacher=trafilatura_answer):
    evidence = ArticlePage(case.read()).evidence
    blocks = [evidence.layout.blocks[place] for place in evidence.places]
    if case.group == "manual":
        labels = [block.box.element.closest(".navheader, .navfooter") is None for block in blocks]
    else:
        labels = _in_text(blocks, case.labels.get("text") or teacher(case)["text"])
    # A long block counts more than a short one. Pages count alike, but those of the two small groups count double.
    weights = [min(block.size, 600) ** 0.6 for block in blocks]
    scale = 40 / (sum(w for w, label in zip(weights, labels, strict=True) if label) + sum(weights) / 4 + 50)
    weights = [weight * scale * (2 if case.group in ("Chinese", "other") else 1) for weight in weights]
    if case.group == "snippets":
        sure = {
            number: key == "with"
            for key in ("without", "with")
            for snippet in case.labels[key]
            for number, block in enumerate(blocks)
            if holds(block.text, snippet) and (key == "without" or labels[number] or block.linked < 0.5)
        }
        # Trafilatura labels the other blocks, and is trusted less where the snippets prove it wrong.
        trust = 0.5 if all(labels[number] == label for number, label in sure.items()) else 0.1
        weights = [SURE_WEIGHT if number in sure else weight * trust for number, weight in enumerate(weights)]
        labels = [sure.get(number, label) for number, label in enumerate(labels)]
        # Between two wanted snippets, the blocks that are marked up like them are wanted too.
        wanted = [number for number, label in sure.items() if label]
        styles = {style_of(blocks[number]) for number in wanted}
        for number in range(min(wanted, default=0), max(wanted, default=0)):
            if number not in sure and style_of(blocks[number]) in styles and blocks[number].linked < 0.5:
                labels[number], weights[number] = True, weights[number] / trust
    return Example(case.fold, evidence, labels, weights)


def fit_rounds(examples):
    """The second round learns from first verdicts on pages that the first round had not seen, as it will in use."""
    examples = [example for example in examples if example.labels]
    second_rows = [None] * len(examples)
    for part in range(PARTS):
        others = [example for example in examples if example.fold % PARTS != part]
        first = _fit(others, [example.evidence.rows for example in others], False)
        for number, example in enumerate(examples):
            if example.fold % PARTS == part:
                chances = first.predict(numpy.array(example.evidence.rows, float), num_threads=1)
                second_rows[number] = example.evidence.with_neighbours(chances.tolist())
    rounds = _fit(examples, [each.evidence.rows for each in examples], False), _fit(examples, second_rows, True)
    return [[_plain(tree["tree_structure"]) for tree in each.dump_model()["tree_info"]] for each in rounds]


def _in_text(blocks, text):
    """A short block is in the text if it is one of its lines, or stands in it beside a block that is."""
    words = tokens(text)
    runs = set(zip(words, words[1:], words[2:], words[3:], strict=False))
    lines, whole = {tuple(tokens(line)) for line in text.split("\n")}, f" {' '.join(words)} "
    cut = [tokens(block.text) for block in blocks]
    labels = []
    for own in cut:
        own_runs = list(zip(own, own[1:], own[2:], own[3:], strict=False))
        labels.append(len(own) > 6 and sum(run in runs for run in own_runs) > 0.6 * len(own_runs))
    for order in range(len(cut)), reversed(range(len(cut))):
        for number in order:
            own = cut[number]
            if not labels[number] and own and any(labels[max(0, number - 2) : number + 3]):
                before, after = cut[number - 1][-2:], cut[(number + 1) % len(cut)][:2]
                in_place = any(f" {' '.join(run)} " in whole for run in (before + own, own + after))
                labels[number] = in_place or tuple(own) in lines
    return labels


def _fit(examples, rows, is_second):
    """The second round splits at random, or it would lean on the first one's verdict alone."""
    data = lightgbm.Dataset(
        numpy.array([row for page in rows for row in page], float),
        numpy.array([label for example in examples for label in example.labels], float),
        weight=numpy.array([weight for example in examples for weight in example.weights]),
    )
    return lightgbm.train(SETTINGS | {"extra_trees": is_second}, data, TREES[is_second])


def _plain(node):
    if "leaf_value" in node:
        return round(node["leaf_value"], 3)
    children = _plain(node["left_child"]), _plain(node["right_child"])
    return [node["split_feature"], round(node["threshold"], 4), *children]
