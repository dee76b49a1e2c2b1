"""The declared options and reasons, as the admin page needs them to build its forms and speak Chinese."""

from msgspec import Struct

from crawler.options import OPTIONS, Option, Wording
from crawler.reasons import REASONS


class ReasonWording(Struct):
    """What to tell a person of a reason."""

    text: Wording
    advice: Wording


class Declarations(Struct):
    """Each wording is a pair: English, then Chinese."""

    options: list[Option]
    reasons: dict[str, ReasonWording]


def declarations() -> Declarations:
    """The options that name no file, and the reasons by their codes."""
    reasons = {code: ReasonWording(reason.text, reason.advice) for code, reason in REASONS.items()}
    return Declarations([option for option in OPTIONS if not option.reads_file], reasons)
