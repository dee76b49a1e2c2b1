"""List the addresses and phone numbers on the public test pages, to be labelled: `python -m bench.contacts`.

The figures are in docs/reference/contacts.md.
"""

import gzip
import json
import re

from bench.quality import data_folder
from crawler.parse.extractors.contacts.phones import find_phones
from crawler.parse.extractors.emails import EmailParser
from crawler.parse.readers import read_document
from crawler.parse.text.letters import context
from crawler.web.urls import normalize
from crawler.web.widths import narrow


def real_pages():
    """Each under its own URL, since the domain tells a phone number's country."""
    news, articles = data_folder("news-pages"), data_folder("articles")
    truth = json.loads((news / "ground-truth.json").read_bytes())
    pages = [(news / "html" / f"{key}.html.gz", case["url"], True) for key, case in truth.items()]
    for case in json.loads((articles / "cases.json").read_bytes()):
        pages.append((articles / "html" / case["file"], case.get("url") or "", case.get("utf8")))
    for path, url, is_utf8 in pages:
        content_type = "text/html; charset=utf-8" if is_utf8 else "text/html"
        yield read_document(normalize(url) or "https://example.org/", gzip.decompress(path.read_bytes()), content_type)


def findings():
    """Addresses and phone numbers, each with the words around it."""
    addresses, phones = {}, {}
    for page in real_pages():
        addresses = dict(EmailParser().parse(page)) | addresses
        for phone in find_phones(page):
            shown = re.search(r"\D{0,3}".join(phone[-7:]), text := narrow(page.text))
            around = context(text, *shown.span()) if shown else "in the markup"
            phones.setdefault(phone, f"{page.url}\t{around}")
    return addresses, phones


if __name__ == "__main__":
    for name, found in zip(("addresses", "phone numbers"), findings(), strict=True):
        print(*(f"{each}\t{around}" for each, around in sorted(found.items())), f"{len(found)} {name}", sep="\n")
