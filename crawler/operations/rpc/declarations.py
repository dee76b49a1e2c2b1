"""The declared options and reasons, as the admin page needs them to build its forms and speak Chinese."""

from typing import Literal

from msgspec import Struct

from crawler.options import OPTIONS, Option, Wording
from crawler.reasons import REASONS


class FormField(Struct):
    """An option as a field of a form."""

    name: str
    control: Literal["switch", "choice", "line", "lines"]
    label: Wording
    help: Wording
    default: str
    choices: tuple[tuple[str, Wording], ...]
    commands: tuple[str, ...]
    secret: bool


class ReasonWording(Struct):
    """What to tell a person of a reason."""

    text: Wording
    advice: Wording


class Declarations(Struct):
    """Each wording is a pair: English, then Chinese."""

    options: list[FormField]
    reasons: dict[str, ReasonWording]


def declarations() -> Declarations:
    """The options that name no file, and the reasons by their codes."""
    return Declarations(
        [_form_field(option) for option in OPTIONS if not option.reads_file],
        {code: ReasonWording(reason.text, reason.advice) for code, reason in REASONS.items()},
    )


def _form_field(option: Option) -> FormField:
    kind = option.kind
    return FormField(
        option.name,
        "switch" if kind.metavar is None else "choice" if kind.choices else "lines" if option.repeats else "line",
        option.label,
        option.help,
        option.default,
        kind.choices,
        option.commands,
        option.secret,
    )
