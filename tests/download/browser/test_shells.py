import pytest

from crawler.parse.readers import read_document
from crawler.parse.readers.html import is_script_shell

SCRIPT = "<script src=/app.js></script>"
NOTICE = "<noscript><b>" + "This site does not work without JavaScript. " * 4 + "</b></noscript>"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<title>Shop</title><div id=root></div>{SCRIPT}", True),
        (f"<body>{NOTICE}<div>Loading…</div><script type=module>start()</script>", True),
        (f"<head>{NOTICE}<script type='text/JavaScript'>start()</script></head>", True),
        (f"<p>{'A heron stands in the river. ' * 5}</p>{SCRIPT}", False),
        (f"<p>{'白鹭站在河里。' * 6}</p>{SCRIPT}", False),
        ("<p>Short, with no script</p>", False),
        ("<script type=application/ld+json>{}</script>", False),
        ("", False),
    ],
)
def test_a_shell_has_a_script_and_next_to_no_text(markup, expected):
    document = read_document("http://example.org/", markup.encode(), "text/html; charset=utf-8")
    assert is_script_shell(document) is expected
