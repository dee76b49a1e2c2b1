"""The phone numbers that a page gives, in E.164: from `tel:` links, structured data and text.

libphonenumber says whether digits can be a number. Many an order or registration number can, so in text the label
before the digits, or else the way they are written, has to say that they are one.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat

from crawler.parse.document import Document
from crawler.parse.extractors.contacts.regions import regions_of
from crawler.web.widths import narrow

MAX_CANDIDATES = 2000
"""Runs of digits that are tried on one page."""


class _Label(Enum):
    """What the words beside a run of digits call it."""

    PHONE = auto()
    FAX = auto()
    OTHER = auto()
    NONE = auto()


class _Candidate(NamedTuple):
    written: str
    label: _Label
    is_shown: bool = True


_PHONE_WORDS = (
    r"(?<![a-z])(?:t[eé]l(?:[eé](?:phone|fon[oe]?|foon)\w{0,8})?|tlf|tfno|(?:free|cell)?phones?|ph|fon|call(?:ing)?|dial"
    r"|mob(?:ile?)?|cell|handy|hotline|helpline|landline|switchboard|toll.free|whatsapp|rufnummer|anrufen|rufen sie"
    r"|appelez|ll[aá]m[ae]\w*|m[oó]vil|celular|fone|тел(?:ефон\w*)?)(?![a-z])|(?<![\w.'’-])[tpm](?=[:.]? ?[+(\d]|:)"
    r"|[电電][ ]?[话話]|手 ?[机機]|[热熱专專][线線]|座[机機]|[总總][机機]|致[电電]|[联聯][系繫絡](?:方式|人)"
    r"|客服|전화|هاتف|[☎☏✆📞📱]"
)
_FAX_WORDS = (
    r"(?<![a-z])(?:(?:tele)?fa(?:x|ks)\w{0,6}|facsimile|t[eé]l[eé]copie\w*|факс)"
    r"|[传傳] ?真|ファ[ック]+ス|팩스|فاكس"
)
_OTHER_WORDS = (
    r"(?<![a-z])(?:compan(?:y|ies)|charity|reg(?:ist\w+(?: in [a-z &]+?)?)?|vat|tax|ust"
    r"|steuer\w*|hrb|sire[nt]|kvk|nip|regon|krs|abn|acn"
    r"|duns|iban|account|konto|blz|is[bs]n|ean|sku"
    r"|order(?= ?[n#i])|invoice|ref(?:erence)?|serial|patent|licen[cs]e|zip|postcode"
    r"|id|qq|icp|инн|огрн)(?=[\s.:#-]*(?:(?:no|nr|number|nummer|code|id|idnr)\b[\s.:#-]*)*$)"
    r"|(?:[邮郵][编編]|[代编編][码碼号號]|[账帐帳证證单單税册冊][号號]|[备備]案?|群号?)(?=[\s:号]*$)"
)
_LABELS = re.compile(
    rf"(?P<PHONE>(?:{_PHONE_WORDS})(?:\W{{0,3}}(?:[/&+]|and|und)\s?(?:{_FAX_WORDS}))?)"
    rf"|(?P<FAX>(?:{_FAX_WORDS})(?:\s?(?:[电電][话話]|phone))?|(?<![\w.'’-])f(?=[:.]? ?[+(\d]|:))"
    rf"|(?P<OTHER>{_OTHER_WORDS})"
)
_FAX_AFTER = re.compile(rf" ?\((?:{_FAX_WORDS}|f)\)| (?:{_FAX_WORDS})$(?!\n[+(\d])", re.IGNORECASE | re.MULTILINE)
_RIGHT_TO_LEFT = re.compile(r"[\u05d0-\u06ff][ :]*\Z")
"""After such letters, groups of digits are shown in reverse, and some writers type them in reverse to undo that."""
_LABEL_REACH_CHARS = 40
_LIST_JOINT = re.compile(r"[\s,;、|/]*(?:or|and|oder|ou|或者?)?\s*")
_SENTENCE_END = re.compile(r"[a-z]{5}[.!?] (?=\w)|。")

_DASHES = re.compile("[‐‑‒–—―−ー]")
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060]")
_RUN = re.compile(
    r"(?<![A-Za-z\d@#$€£¥=_/+-])(?<!\d[.,:])(?:\(?\+ ?)?\(?\d++(?:[ ()./-]{1,3}\d++){0,20}"
    r"(?![\d@%_]|[A-Za-wyz]\b|[ap]m|[:,]\d\d\b)",
    re.ASCII,
)
_GROUP = re.compile(r"\d+", re.ASCII)
_DATE = re.compile(r"(?:19|20)\d\d ?([./-]) ?(?:\d\d?\1\d\d?|(?:19|20)\d\d)\b|\d\d?([./-])\d\d?\2(?:19|20)\d\d\b")
_AMOUNT = re.compile(r"\+ ?\d{1,3}(?:\.\d{3})+|\+ ?\d+\.\d{1,6}")
_NEXT_NUMBER = re.compile(r" ?/ ?| - | (?=\(|0\d)")
_NORTH_AMERICAN = re.compile(r"(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}")
# With no label: a trunk prefix and an area code, set off from the rest; French pairs; or Chinese groups.
_PLAINLY_A_PHONE = re.compile(
    r"(?:\(0\d{1,4}\) ?|0[1-9]\d{0,3}(?:[ -]| ?/ ?))\d{3,8}(?:[ -]\d{2,4}){0,2}|0\d(?:[ .]\d\d){4}"
    r"|400-\d{3,4}-\d{3,4}|1[3-9]\d[ -]\d{4}[ -]\d{4}"
)
_MIN_DIGITS, _MAX_DIGITS = 7, 17
_TRUNK_PREFIX_OPTIONAL = frozenset({"IN", "TR", "AR"})

_TEL_LINK = re.compile(r"\s*(?:tel|callto):/*([^;?,]*)", re.IGNORECASE)
_JSON_PHONES = re.compile(r'"(telephone|faxNumber)"\s*:\s*(\[[^\]]{0,500}|"[^"]{0,100})')
_MARKED_PHONES = '[itemprop="telephone"], meta[property$="phone_number"]'


def find_phones(document: Document) -> list[str]:
    """Each number once: those in the text in its order, then those that only the markup holds."""
    candidates = list(islice(_in_text(document.text), MAX_CANDIDATES))
    candidates += islice(_in_markup(document), MAX_CANDIDATES)
    if not candidates:
        return []
    in_full = [number for each in candidates for number in _numbers(each, ())]
    regions = regions_of(document, (phonenumbers.region_code_for_number(number) or "" for number in in_full))
    phones: dict[str, None] = {}
    faxes, called_phones = set(), set()
    for candidate in candidates:
        for number in map(_e164, _numbers(candidate, regions)):
            if candidate.label is _Label.FAX:
                faxes.add(number)
                continue
            phones[number] = None
            # Sites make links of their fax numbers too, so only the text can say that one line serves both.
            if candidate.label is _Label.PHONE and candidate.is_shown:
                called_phones.add(number)
    return [number for number in phones if number not in faxes or number in called_phones]


def _e164(number: PhoneNumber) -> str:
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def _plain(text: str) -> str:
    return _DASHES.sub("-", _INVISIBLE.sub("", narrow(text)))


def _in_text(text: str) -> Iterator[_Candidate]:
    text, label, last_end = _plain(text), _Label.NONE, 0
    for run in _RUN.finditer(text):
        if len(run[0]) < _MIN_DIGITS or len(_digits(run[0])) < _MIN_DIGITS:
            continue
        start = max(last_end, run.start() - _LABEL_REACH_CHARS)
        if start > last_end or not _LIST_JOINT.fullmatch(before := text[start : run.start()]) or "\n" in before:
            label = _label_before(text[start : run.start()], run[0][0])
        last_end = run.end()
        if " " in run[0] and "+" not in run[0] and _RIGHT_TO_LEFT.search(text, start, run.start()):
            continue
        if after := _FAX_AFTER.match(text, last_end):
            yield _Candidate(run[0], _Label.FAX)
            label, last_end = _Label.NONE, after.end()
        elif label is not _Label.OTHER and (label is not _Label.NONE or _speaks_for_itself(run[0])):
            yield _Candidate(run[0], label)


def _label_before(words: str, first: str) -> _Label:
    """The nearest label in the same sentence and line, or on the line above if the number starts its own."""
    words = _SENTENCE_END.split(words.lower().rstrip("\n").rpartition("\n")[2])[-1]
    # A label of one letter counts only right before a number, and a label of something else only at the end.
    found = [*_LABELS.finditer(words), *(each for each in _LABELS.finditer(words + first) if len(each[0]) == 1)]
    return _Label[max(found, key=re.Match.end).lastgroup or ""] if found else _Label.NONE


def _speaks_for_itself(written: str) -> bool:
    if "+" in written:
        return not _AMOUNT.fullmatch(written)
    return bool(_NORTH_AMERICAN.match(written) or _PLAINLY_A_PHONE.fullmatch(written))


def _in_markup(document: Document) -> Iterator[_Candidate]:
    values = [(unquote(link[1]), _Label.PHONE) for link in map(_TEL_LINK.match, document.hrefs) if link]
    for block in document.json_ld:
        for key, value in _JSON_PHONES.findall(block):
            values.append((value.replace("\\/", "/"), _Label.PHONE if key == "telephone" else _Label.FAX))
    if document.root is not None:
        values += [(each.attr("content") or each.text, _Label.PHONE) for each in document.root.select(_MARKED_PHONES)]
    for value, label in values:
        for run in _RUN.findall(_plain(value)):
            yield _Candidate(run, label, is_shown=False)


def _digits(written: str) -> str:
    return "".join(_GROUP.findall(written))


def _numbers(candidate: _Candidate, regions: Sequence[str]) -> Iterator[PhoneNumber]:
    """A run may hold several numbers, and end in an extension, an opening hour or a house number."""
    for written in _split(candidate.written.strip()):
        if _DATE.match(written):
            continue
        likely = [*regions, "US"] if _NORTH_AMERICAN.match(written) else regions
        for group in reversed(list(_GROUP.finditer(written))):
            if number := _parse(written[: group.end()], likely):
                yield number
                if (rest := written[group.end() :]).startswith(" ") and candidate.label is not _Label.NONE:
                    yield from _numbers(candidate._replace(written=rest), regions)
                break


def _split(written: str) -> Iterator[str]:
    """Where numbers vary in length, the start of the next would pass for the end of this one."""
    start = 0
    for joint in _NEXT_NUMBER.finditer(written):
        left, right = len(_digits(written[start : joint.start()])), len(_digits(written[joint.end() :]))
        if (left >= 8 and right >= 8) or (left >= 10 and "/" in joint[0]):
            yield written[start : joint.start()]
            start = joint.end()
    yield written[start:]


def _parse(written: str, regions: Sequence[str]) -> PhoneNumber | None:
    digits = _digits(written)
    if not _MIN_DIGITS <= len(digits) <= _MAX_DIGITS:
        return None
    if digits.startswith("00"):
        written = "+" + written.replace("00", "", 1).lstrip("(+")
    for region in [None] if "+" in written else regions:
        try:
            number = phonenumbers.parse(written, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number) and (region is None or not _lacks_trunk_prefix(number, digits, region)):
            return number
    return None


def _lacks_trunk_prefix(number: PhoneNumber, digits: str, region: str) -> bool:
    """Such digits are a local number with no area code, or none at all."""
    national = _digits(phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    return national == "0" + digits and region not in _TRUNK_PREFIX_OPTIONAL
