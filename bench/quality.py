"""Measure the extractors: `python bench/quality.py [segmentation] [main-text] [addresses] [keywords] [cost]`.

The public test data is read from the folder that RABBIT_CRAWLER_TEST_DATA names.
The figures are in docs/reference/extraction.md.
"""

import argparse
import gzip
import json
import os
import random
import re
import sys
import time
from collections import Counter
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import harmonic_mean, mean

from crawler.messages import ExtractionConfig
from crawler.parse.extractors.emails import EmailParser
from crawler.parse.extractors.keywords import KeywordParser
from crawler.parse.extractors.main_text import main_text_finder
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.extractors.words import WordParser
from crawler.parse.readers import read_document
from crawler.parse.text.chinese import Segmenter
from crawler.parse.text.words import split_words

main_text = main_text_finder()
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
TREEBANKS = {"simplified": "zh_gsdsimp-ud-dev.conllu.gz", "traditional": "zh_gsd-ud-dev.conllu.gz"}


def data_folder(name):
    return Path(os.environ.get("RABBIT_CRAWLER_TEST_DATA") or sys.exit("set RABBIT_CRAWLER_TEST_DATA")) / name


def read(name, data):
    return read_document(f"https://example.org/{name}", data, "text/html; charset=utf-8")


@cache
def news_pages():
    paths = sorted(data_folder("news-pages/html").glob("*.html.gz"))
    return {path.name.split(".")[0]: read(path.name, gzip.decompress(path.read_bytes())) for path in paths}


def treebank(script):
    """Each sentence with its words."""
    blocks = gzip.decompress((data_folder("segmentation") / TREEBANKS[script]).read_bytes()).decode()
    for block in blocks.strip().split("\n\n"):
        sentence = re.search(r"^# text = (.*)", block, re.MULTILINE)[1]
        yield sentence, [line.split("\t")[1] for line in block.splitlines() if not line.startswith("#")]


def word_spans(words):
    """Where each word that has a letter lies among the sentence's letters and digits."""
    spans, start = set(), 0
    for word in words:
        end = start + sum(map(str.isalnum, word))
        if any(map(str.isalpha, word)):
            spans.add((start, end))
        start = end
    return spans


def token_spans(tokens):
    """Where each token lies, punctuation and numbers included, as segmenters are usually scored."""
    lengths = filter(None, (len("".join(token.split())) for token in tokens))
    return set(pairwise(accumulate(lengths, initial=0)))


def segmentation_f1(split, script, spans=word_spans):
    pairs = [(spans(split(sentence)), spans(words)) for sentence, words in treebank(script)]
    return 2 * sum(len(found & true) for found, true in pairs) / sum(len(found) + len(true) for found, true in pairs)


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, bool(words))))


def main_text_scores():
    """Precision and recall, each a mean over pages, and their F1."""
    truth = json.loads((data_folder("news-pages") / "ground-truth.json").read_bytes())
    pairs = [(shingles(main_text(page)), shingles(truth[key]["articleBody"])) for key, page in news_pages().items()]
    precision = mean((found & true).total() / found.total() for found, true in pairs if found)
    recall = mean((found & true).total() / true.total() for found, true in pairs if true)
    return precision, recall, harmonic_mean([precision, recall])


def microseconds_each(job, documents):
    """CPU time, the best of five rounds."""

    def one_round():
        start = time.process_time()
        for document in documents:
            job(document)
        return time.process_time() - start

    return min(one_round() for _ in range(5)) / len(documents) * 1e6


def show_segmentation():
    import jieba

    for what, split, spans in ("words", split_words, word_spans), ("all tokens", Segmenter().cut, token_spans):
        for script in TREEBANKS:
            ours, reference = (segmentation_f1(each, script, spans) for each in (split, jieba.lcut))
            print(f"{what}, {script}: F1 {ours:.4f}, jieba {reference:.4f}")


def show_main_text():
    print("main text: precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*main_text_scores()))
    print(f"main text: {microseconds_each(main_text, list(news_pages().values())[::9]) / 1000:.1f} ms a page")


def show_addresses():
    found = {address: around for page in news_pages().values() for address, around in EmailParser().parse(page)}
    for address, around in sorted(found.items()):
        print(f"{address}\t{around}")
    print(len(found), "addresses")


def show_keywords():
    """Two-word phrases from the pages' own vocabulary, which seldom hit, and its single words, which often do."""
    pages = list(news_pages().values())
    vocabulary = sorted({word.decode() for page in pages for word in WordParser().parse(page)})
    draw = random.Random(0)
    phrases = [" ".join(draw.sample(vocabulary, 2)) for _ in range(10_000)]
    for kind, keywords in ("phrases", phrases), ("words", draw.sample(vocabulary, 10_000)):
        for size in 10, 10_000:
            parse = KeywordParser(keywords[:size]).parse
            rows = mean(len(parse(page)) for page in pages)
            print(f"{size} {kind}: {microseconds_each(parse, pages):.0f} µs a page, {rows:.1f} found a page")


def show_cost():
    corpora = {
        "manual": [read(path.name, path.read_bytes()) for path in sorted(MANUAL.glob("*.html"))],
        "news": list(news_pages().values()),
        "chinese": [
            read("zh", "".join(f"<p>{sentence}" for sentence, _ in list(treebank("simplified"))[:100]).encode())
        ],
    }
    jobs = {"emails": EmailParser().parse, "words": WordParser().parse, "all": Extractor(ExtractionConfig()).extract}
    for corpus, pages in corpora.items():
        if pages:
            costs = ", ".join(f"{name} {microseconds_each(job, pages):.0f} µs" for name, job in jobs.items())
            print(f"{corpus} ({mean(len(page.text) for page in pages):.0f} characters of text a page): {costs}")


MEASURES = {
    "segmentation": show_segmentation,
    "main-text": show_main_text,
    "addresses": show_addresses,
    "keywords": show_keywords,
    "cost": show_cost,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="all of them if none is named")
    names = parser.parse_args().measures or list(MEASURES)
    if unknown := set(names) - MEASURES.keys():
        parser.error(f"unknown measure: {', '.join(sorted(unknown))}")
    for name in names:
        MEASURES[name]()
