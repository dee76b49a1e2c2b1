"""`python -m bench.articles [score|manual|train]`. RABBIT_CRAWLER_TEST_DATA names the folder of labelled pages."""

import argparse
import json
import time
from pathlib import Path

from bench.articles.data import labelled_pages, manual_pages
from bench.articles.scores import our_answer, scores, structure_kept, trafilatura_answer
from crawler.parse.article import model


def score():
    """On all pages, and on those kept aside. Each time is from the page's bytes to its text, date and author."""
    cases = labelled_pages()
    for name, answer in ("rabbit-crawler", our_answer), ("Trafilatura", trafilatura_answer):
        answer(cases[0])
        start = time.process_time()
        pairs = [(case, answer(case)) for case in cases]
        print(f"{name}: {(time.process_time() - start) / len(cases) * 1000:.1f} ms a page")
        for part, chosen in ("all", pairs), ("kept aside", [pair for pair in pairs if pair[0].is_kept_aside]):
            found = scores(*zip(*chosen, strict=True))
            print(f"  {part}, {len(chosen)} pages: " + ", ".join(f"{key} {value:.3f}" for key, value in found.items()))


def manual():
    for name, (kept, of) in structure_kept(manual_pages(for_training=False)).items():
        print(f"{name}: {kept} of {of}, {kept / of:.2%}")


def train():
    from bench.articles.train import example_of, fit_rounds

    cases = [case for case in labelled_pages() if not case.is_kept_aside] + manual_pages(for_training=True)
    rounds = fit_rounds(list(map(example_of, cases)))
    Path(model.__file__).with_suffix(".json").write_text(json.dumps(rounds, separators=(",", ":")) + "\n")


JOBS = {"score": score, "manual": manual, "train": train}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=JOBS, default="score")
    JOBS[parser.parse_args().job]()
