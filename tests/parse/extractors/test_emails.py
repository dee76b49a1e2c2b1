import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.parse.extractors.emails import EmailParser
from crawler.parse.readers import read_document


def found(markup, is_html=True):
    document = read_document(
        "https://example.org/", markup.encode(), "text/html; charset=utf-8", "html" if is_html else "text"
    )
    return dict(EmailParser().parse(document))


@pytest.mark.parametrize(
    "text, address",
    [
        ("Write to Ana.Li+news@Mail.Example.CO.UK.", "ana.li+news@mail.example.co.uk"),
        ("Ana@Example.Co.Uk", "ana@example.co.uk"),
        ("'o’neill@example.ie'", "o'neill@example.ie"),
        ("r&d@example.org", "r&d@example.org"),
        ("josé.müller@bücher.de", "josé.müller@bücher.de"),
        ("ana@xn--e1afmkfd.xn--p1ai", "ana@xn--e1afmkfd.xn--p1ai"),
        ("邮箱：12345@163.com，电话", "12345@163.com"),
        ("网址http://example.cn，写信给ana@example.cn即可", "ana@example.cn"),
        ("почтаana@example.ruтелефон", "ana@example.ru"),
        ("ana@shop.example", "ana@shop.example"),
        ("ana@example.zip", "ana@example.zip"),
    ],
)
def test_addresses_of_every_shape(text, address):
    assert list(found(text, is_html=False)) == [address]


@pytest.mark.parametrize(
    "text",
    [
        "ana@example.org.Next week",
        "ana@example.org.It works",
        "ana@example.org.Please call",
        "ana@example.org.2024",
        "ana@example.orgPhone",
        "ana@example.org--or call",
        "ana@example.org020-7946",
        "ana@example.org: 555 0100",
        "ana@example.org:555-0100",
        "just ask...ana@example.org",
        "Email:ana@example.org",
        "email=ana@example.org",
        "**ana@example.org**",
        "-ana@example.org",
        "https://example.org/ ana@example.org",
        "https://example.org|ana@example.org",
    ],
)
def test_neighbouring_text_is_not_glued_on(text):
    assert list(found(text, is_html=False)) == ["ana@example.org"]


@pytest.mark.parametrize(
    "text",
    [
        "banner@2x.jpeg banner@1.5x.ai ana@example.org.png",
        "image001.png@01D3A1B2.AC5E6D70",
        "lodash@4.17.21 tool@v1.2.zip react@18.x pkg@1.0.0-rc.is",
        "postgres://admin:secret@db.example.org/shop",
        "amqp://admin:se,cr;et@mq.example.org",
        "ftp://ana@example.org",
        "https://example.org/list/20240101.abc@mail.example.org",
        "git@example.org:team/tool.git",
        "admin:secret@db.example.org:5432",
        "scp a.txt ana@example.org:/tmp ana@example.org:~",
        "ssh -p 2222 ana@example.org",
        "follow @ana@social.example.org",
        "a***a@example.org an...@example.org an...a@example.org",
        "ana [at] example [dot] org, ana @ example.org",
        "root@localhost ana@192.0.2.1",
        "a" * 65 + "@example.org",
        "@example.org ana@ @@",
    ],
)
def test_what_is_no_address(text):
    assert found(text, is_html=False) == {}


@pytest.mark.parametrize(
    "page",
    [
        "邮箱：ana1＠example.org。",
        "ａｎａ１＠ｅｘａｍｐｌｅ．ｏｒｇ",
        "ana１@example.org",
        "<a href='mailto:ana1＠example.org'>x</a>",
    ],
)
def test_full_width_is_just_typing(page):
    assert list(found(page)) == ["ana1@example.org"]


@pytest.mark.parametrize(
    "page",
    [
        'ana@<span class="nospam">remove.</span>example.org',
        '<a href="#">ana@<i class="hidden">junk</i>example.org</a>',
        'ana<span style="display: none">REMOVE THIS</span>@example.org',
        "ana<del>xx</del>@example.org",
    ],
)
def test_an_address_with_a_decoy_in_it_is_neither_given_wrong_nor_decoded(page):
    assert list(found(page + " and <b>bo</b>@example.org")) == ["bo@example.org"]


def test_a_list_is_split_at_any_separator():
    assert len(found("a@example.org/b@example.org,c@example.org;d@example.org|e@example.org")) == 5


@pytest.mark.parametrize(
    "markup, address",
    [
        ("<span>Email</span><a href='/c'>ana@example.org</a><span>phone</span>", "ana@example.org"),
        ("Email<a href='mailto:ana@example.org'>ana@example.org</a>", "ana@example.org"),
        ("<b>A</b>na@example.org", "ana@example.org"),
        ("<i>ana.</i><i>li@example.org</i>", "ana.li@example.org"),
        ("ana<!-- x -->&#x40;<b>example</b>.org", "ana@example.org"),
    ],
)
def test_inline_elements(markup, address):
    assert list(found(markup)) == [address]


def test_an_element_of_its_own_does_not_make_a_handle_or_a_password_an_address():
    assert found("@<span>ana@social.example.org</span> ftp://ana:<b>secret@example.org</b>/") == {}


def test_mailto_gives_its_recipients_only():
    href = " MailTo:Ana%20Li%20%3Cana+x%40example.org%3E;bo@example.org?CC=cy@example.org&amp;body=see+di@example.org"
    assert set(found(f'<a href="{href}">Write</a>')) == {"ana+x@example.org", "bo@example.org", "cy@example.org"}


def test_context_has_whole_words_on_one_line():
    context = found("<p>" + "wombat " * 30 + "<p>ana@example.org<p>" + "numbat " * 30)["ana@example.org"]
    assert context == "wombat " * 8 + "ana@example.org" + " numbat" * 8


def test_a_link_takes_its_context_from_its_own_row():
    rows = "".join(f"<tr><td>{name}<td><a href='mailto:{name}@example.org'>Email</a>" for name in ("Sales", "Press"))
    assert found(f"<table>{rows}</table>") == {"sales@example.org": "Sales Email", "press@example.org": "Press Email"}


def test_links_with_one_label_do_not_share_a_context():
    markup = "<p>Sales <a href='mailto:a@example.org'>Email</a>, Press <a href='mailto:b@example.org'>Email</a>"
    assert found(markup)["b@example.org"] == "Email"


@pytest.mark.parametrize(
    "value", ["ana@example.org", "mailto:ana%40example.org", "ana\\u0040example.org", "ana&#64;example.org"]
)
def test_json_ld_is_read_even_when_it_is_not_valid_json(value):
    block = f'{{"@type": "Organization", "name": "Acme\nLtd", "url": "https://example.org", "email": "{value}",}}'
    assert found(f'<script type="application/ld+json">{block}</script>') == {
        "ana@example.org": "Acme Ltd ana@example.org"
    }


def test_other_scripts_and_attributes_are_not_read():
    data = json.dumps({"email": "ana@example.org"})
    assert found(f'<script type="application/json">{data}</script><input placeholder="you@example.org">') == {}


@given(
    st.from_regex(r"[a-z0-9]{1,8}([._+-][a-z0-9]{1,8}){0,2}@[a-z]{1,8}\.(org|de|co\.uk)", fullmatch=True),
    st.sampled_from(["", "see ", "(", "<", "邮箱", "：", '"', "\n"]),
    st.sampled_from(["", ".", ", or", ")", ">", "联系", "。", "!", "\n"]),
)
def test_an_address_is_found_in_any_surroundings(address, before, after):
    assert list(found(before + address.upper() + after, is_html=False)) == [address]


@given(st.lists(st.sampled_from([*"@.-_:/ aA1é中%*", "org", "example.org", "://"])).map("".join))
def test_an_address_stands_in_the_text_and_in_its_context(text):
    for address, context in found(text, is_html=False).items():
        assert address.count("@") == 1 and ".." not in address
        assert address in text.lower() and address in context.lower()


def test_a_page_of_too_many_addresses_says_so(monkeypatch):
    monkeypatch.setattr("crawler.parse.extractors.emails.MAX_AT_SIGNS", 2)
    document = read_document("https://example.org/", b"<p>a@example.org b@example.org c@example.org", "text/html")
    assert [address for address, _ in EmailParser().parse(document)] == ["a@example.org", "b@example.org"]
    assert "in part" in document.note
