"""The user's own rule for where a site's main text is."""

from collections.abc import Callable
from functools import lru_cache

from crawler.errors import UsageError
from crawler.parse.tree import Element

ContentRule = Callable[[Element], list[Element]]


@lru_cache(8)
def compile_content_rule(rule: str) -> ContentRule | None:
    if not rule:
        return None
    from crawler.parse.items.rules import Region, Rule

    if not rule.startswith(("css:", "xpath:")):
        raise UsageError("a rule starts with css: or xpath:, as css:.story-body does")
    selector = Rule("content", rule)
    return lambda root: [each for each in selector.select(Region(root)) if isinstance(each, Element)]


def checked(value: object) -> str:
    """The option's parser. An empty rule brings back the guess."""
    rule = str(value).strip()
    try:
        compile_content_rule(rule)
    except UsageError as error:
        raise ValueError(str(error).removeprefix("content: ")) from error
    if rule.endswith(("::text", "text()")) or "::attr(" in rule or "/@" in rule.rpartition("]")[2]:
        raise ValueError("the rule must select elements, as css:article does, and not their text or an attribute")
    return rule
