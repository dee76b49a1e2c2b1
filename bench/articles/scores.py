"""How near answers are to the labels."""

import re
from collections import Counter
from statistics import harmonic_mean, mean

from crawler.parse.article.page import ArticlePage
from crawler.parse.readers.html import read_tree
from crawler.parse.tree import parse

TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


def tokens(text):
    return TOKEN.findall(text.casefold())


def shingles(text):
    words = tokens(text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def holds(text, snippet):
    return " ".join(snippet.split()) in " ".join(text.split())


def our_answer(case):
    """As an export reads a stored page."""
    document, root = read_tree(case.url, case.body, case.content_type)
    page = ArticlePage(document, root=root)
    if not page.is_article:
        return {"text": page.text, "date": None, "author": None}
    return {"text": page.text, "date": page.published, "author": page.author}


def trafilatura_answer(case):
    import trafilatura

    found = trafilatura.bare_extraction(case.body, url=case.url, with_metadata=True, include_comments=False)
    return {key: getattr(found, key, None) or "" for key in ("text", "date", "author")}


def scores(cases, answers):
    """F1 of runs of four words, with precision and recall each a mean over pages; F1 of snippets; shares right."""
    pairs, found = list(zip(cases, answers, strict=True)), {}
    for group in "Chinese", "other", "news":
        both = [(shingles(case.labels["text"]), shingles(got["text"])) for case, got in pairs if case.group == group]
        precision = mean((true & ours).total() / ours.total() for true, ours in both if ours)
        recall = mean((true & ours).total() / true.total() for true, ours in both if true)
        found[group] = harmonic_mean([precision, recall])
    wanted, unwanted = (
        [holds(got["text"], snippet) for case, got in pairs for snippet in case.labels.get(key, ())]
        for key in ("with", "without")
    )
    found["snippets"] = harmonic_mean([sum(wanted) / (sum(wanted) + sum(unwanted)), mean(wanted)])
    found["date"] = mean(got["date"] == case.labels["date"] for case, got in pairs if case.labels.get("date"))
    found["author"] = mean(
        sorted(tokens(got["author"] or "")) == sorted(tokens(str(case.labels["author"])))
        for case, got in pairs
        if case.labels.get("author")
    )
    return found


def structure_kept(cases):
    """Of the manual's headings and code blocks, how many there are and how many a Markdown parser finds again."""
    from markdown_it import MarkdownIt

    counts = {"headings": [0, 0], "code blocks": [0, 0]}
    for case in cases:
        document = case.read()
        before = parse(document.markup)
        after = parse(MarkdownIt().enable("table").render(ArticlePage(document).markdown))
        for name, selector in ("headings", "h1, h2, h3, h4, h5, h6"), ("code blocks", "pre"):
            true, ours = (
                Counter("".join(each.text.split()) for each in root.select(selector)) for root in (before, after)
            )
            counts[name][0] += (true & ours).total()
            counts[name][1] += true.total()
    return counts
