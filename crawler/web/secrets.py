"""Keeping passwords out of what people read."""

import re

_PASSWORD = re.compile(r"(://[^/\s:@]*):\S*@|([?&]password)=[^&\s]*")


def masked(text: str) -> str:
    """The text with the password of each URL in it replaced by stars."""
    return _PASSWORD.sub(lambda match: f"{match[1]}:***@" if match[1] else f"{match[2]}=***", text)
