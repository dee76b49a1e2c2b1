"""Which country's phone numbers a page writes without a country code."""

import re
from collections import Counter
from collections.abc import Iterable

from phonenumbers import SUPPORTED_REGIONS

from crawler.parse.document import Document
from crawler.web.urls import host_of

# These country domains are sold to the world.
_WORLDWIDE = frozenset({"AC", "AI", "CC", "CO", "FM", "GG", "IO", "LY", "ME", "SH", "SO", "TO", "TV", "WS"})
_LANGUAGES = (
    "zh:CN ja:JP ko:KR de:DE fr:FR it:IT nl:NL pl:PL cs:CZ sk:SK hu:HU ro:RO bg:BG el:GR tr:TR ru:RU uk:UA sv:SE da:DK "
    "nb:NO no:NO fi:FI he:IL th:TH vi:VN id:ID hi:IN"
)
_BY_LANGUAGE = dict(pair.split(":") for pair in _LANGUAGES.split())
_DECLARED_COUNTRY = re.compile(r'"addressCountry"\s*:\s*"([A-Za-z]{2})"')
_LANGUAGE_TAG = re.compile(r"([a-z]{2})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2})\b)?", re.IGNORECASE)
# Postal addresses and licence numbers that only one country writes so.
_MARKS = {
    "CN": re.compile(r"ICP[备证備]|公网安备"),
    "GB": re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b|[Rr]egistered in (?:England|Scotland)"),
    "AU": re.compile(r"\b(?:NSW|VIC|QLD|TAS|ACT),? \d{4}\b|\bABN:? \d\d"),
    "US": re.compile(r", [A-Z]{2} \d{5}\b"),
}
_KANA, _HANGUL, _SIMPLIFIED = re.compile("[ぁ-ん]{3}"), re.compile("[가-힣]"), re.compile("电话|手机|热线|联系")


def regions_of(document: Document, of_full_numbers: Iterable[str]) -> list[str]:
    """The likeliest first. `of_full_numbers` are the regions of the page's numbers that do have a country code."""
    declared = [country.upper() for block in document.json_ld for country in _DECLARED_COUNTRY.findall(block)]
    marked = [region for region, mark in _MARKS.items() if mark.search(document.text)]
    commonest = [region for region, _ in Counter(of_full_numbers).most_common(1)]
    found = [*declared[:1], _of_domain(host_of(document.url)), *marked, *commonest, _of_language(document)]
    return [region for region in dict.fromkeys(found) if region in SUPPORTED_REGIONS]


def _of_domain(host: str) -> str:
    *_, second, top = ["", *host.upper().split(".")]
    return "GB" if top == "UK" else "" if top in _WORLDWIDE and second != "COM" else top


def _of_language(document: Document) -> str:
    tag = _LANGUAGE_TAG.match((document.root.attr("lang") or "").strip()) if document.root is not None else None
    language, script, country = (part.lower() for part in tag.groups("")) if tag else ("", "", "")
    # Templates say en-US whatever their site's language is.
    if country and country != "us":
        return country.upper()
    if script == "hant":
        return "TW"
    scripts = (("JP", _KANA), ("KR", _HANGUL), ("CN", _SIMPLIFIED))
    return _BY_LANGUAGE.get(language) or next((region for region, mark in scripts if mark.search(document.text)), "")
