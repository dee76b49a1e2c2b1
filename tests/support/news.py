"""The pages of a small newspaper."""

import random

MENU = '<nav><a href="/">Front</a> <a href="/sport">Sport</a> <a href="/">Walrus corner</a></nav>'
FOOT = "<footer>Copyright 2020 Harbour Post. All rights reserved.</footer>"
_WORDS = "tide harbour boat net ice keeper colony winter storm shore survey council market rope lamp gull".split()  # noqa: SIM905


def sentence(seed, words=40):
    return f"The {' '.join(random.Random(seed).choices(_WORDS, k=words))}, they said."


def prose(seed, paragraphs=5):
    return "".join(f"<p>{sentence(f'{seed} {number}')}</p>" for number in range(paragraphs))


def story(title="Ice returns", body=None, *, date=None, head="", top=MENU, under=""):
    stated = f'<meta property="article:published_time" content="{date}T08:00:00Z">' if date else ""
    return (
        f'<html lang="en"><title>{title} | Harbour Post</title>{stated}{head}<body>{top}'
        f"<article><h1>{title}</h1>{under}{prose(title) if body is None else body}</article>{FOOT}"
    )
