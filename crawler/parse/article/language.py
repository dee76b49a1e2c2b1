"""The language of a text, as ISO 639-1. Templates often declare English whatever they hold, so the text counts too."""

import re

from crawler.parse.tree import detect_language

_PAIRS = """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de ell:el eng:en
    epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja kan:kn kat:ka
    khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:nb ori:or pan:pa pes:fa pol:pl
    por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr
    ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu
"""
_TWO_LETTERS = {pair[:3]: pair[4:] for pair in _PAIRS.split()}
_DECLARED = re.compile(r"\s*([a-z]{2})(?![a-z])").match
_LATIN_WORDS = re.compile(r"[A-Za-z]+")
_ENGLISH = re.compile(r"\b(?:the|and|that|with|they|this|to|from|which)\b", re.IGNORECASE)
_HAN = re.compile(r"[\u3400-\u9fff]")
_SAMPLE_CHARS, _SURE_CHARS = 600, 100


def find_language(text: str, declared: str) -> str | None:
    stated = found[1] if (found := _DECLARED(declared.lower())) else None
    middle = max(0, (len(text) - _SAMPLE_CHARS) // 2)
    sample = text[middle : middle + _SAMPLE_CHARS]
    # The detector counts letters, so a few English terms would outweigh the Chinese around them.
    is_han = not sample.isascii() and len(_HAN.findall(sample)) > len(_LATIN_WORDS.findall(sample))
    if len(_ENGLISH.findall(sample)) * 25 > sample.count(" ") > 0 and stated in (None, "en") and not is_han:
        return "en"  # Names and jargon mislead the detector, which knows only runs of letters.
    code, confidence = detect_language(_LATIN_WORDS.sub("", sample) if is_han else sample)
    detected = _TWO_LETTERS.get(code or "")
    if stated and stated not in _TWO_LETTERS.values() and not is_han:
        return stated  # The detector would name the nearest language that it knows.
    is_sure = confidence >= 0.95 and (is_han or len(sample) >= _SURE_CHARS)
    return detected if detected and (is_sure or not stated) else stated
