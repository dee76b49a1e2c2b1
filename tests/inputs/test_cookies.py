from http.cookiejar import CookieJar
from urllib.request import Request

import pytest

from crawler.errors import UsageError
from crawler.inputs.cookies import read_cookies

CLEAN = (
    "# Netscape HTTP Cookie File\n\n"
    "#HttpOnly_.example.org\tTRUE\t/\tTRUE\t4102444800\tid\ts3cret\n"
    "www.example.org\tFALSE\t/\tFALSE\t0\tempty\t\n"
    "www.example.org\tFALSE\t/\tFALSE\t1\texpired\tx\n"
)
SAVED = {
    "clean": CLEAN.encode(),
    "no first line": CLEAN.partition("\n")[2].encode(),
    "Notepad": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": CLEAN.encode("utf-16"),
    "spaces for tabs": CLEAN.replace("\t", "    ").encode(),
    "trimmed lines": CLEAN.replace("\t\n", "\n").encode(),
    "fractions": CLEAN.replace("4102444800", "4102444800.25").replace("\t0\t", "\t-1\t").encode(),
    "no dot": CLEAN.replace("_.example", "_example").replace("TRUE", "true").encode(),
    "wget's port": CLEAN.replace("www.example.org", "www.example.org:8443").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_cookies_as_they_are_really_saved(tmp_path, how):
    (tmp_path / "cookies.txt").write_bytes(SAVED[how])
    jar = CookieJar()
    for cookie in read_cookies(str(tmp_path / "cookies.txt")):
        jar.set_cookie(cookie)

    def sent_to(url):
        jar.add_cookie_header(request := Request(url))
        return sorted(request.get_header("Cookie", "").split("; "))

    assert sent_to("https://www.example.org/") == ["empty=", "id=s3cret"]
    assert sent_to("http://www.example.org/") == ["empty="]
    assert sent_to("https://example.com/") == [""]


@pytest.mark.parametrize(
    ("content", "words"), [('[{"value": "s3cret"}]', "JSON"), ("#\nid=s3cret; b=c", "line 2"), ("# None", "no cookie")]
)
def test_other_formats_are_named_without_their_secrets(tmp_path, content, words):
    (tmp_path / "cookies.txt").write_text(content)
    with pytest.raises(UsageError, match=words) as raised:
        read_cookies(str(tmp_path / "cookies.txt"))
    assert "s3cret" not in str(raised.value)
