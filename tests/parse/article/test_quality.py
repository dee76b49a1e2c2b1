"""The quality figures, on public data that the model has not seen."""

from bench.articles import data, scores
from tests.support.parts import need, shared_data

FLOORS = {"Chinese": 0.9, "other": 0.84, "news": 0.95, "snippets": 0.92, "date": 0.85, "author": 0.65}


def test_the_pages_that_were_kept_aside():
    shared_data("articles")
    cases = [case for case in data.labelled_pages() if case.is_kept_aside]
    found = scores.scores(cases, [scores.our_answer(case) for case in cases])
    assert {name: score for name, score in found.items() if score < FLOORS[name]} == {}


def test_the_postgresql_manual_keeps_its_headings_and_code():
    need(data.MANUAL.is_dir(), "postgresql-doc-15")
    for kept, of in scores.structure_kept(data.manual_pages(for_training=False)[::6]).values():
        assert kept >= 0.99 * of > 100
