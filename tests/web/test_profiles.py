import pytest

from crawler.web.profiles import own_profiles, profile_at


@pytest.mark.parametrize(
    ("url", "tail"),
    [
        ("https://uk.linkedin.com/company/mill", "/about/?trk=x"),
        ("https://www.facebook.com/profile.php?id=1234", "&ref=x"),
        ("https://www.facebook.com/pages/Mill/1234", "/"),
        ("https://x.com/mill", "?lang=en"),
        ("https://www.youtube.com/@mill", "/videos"),
        ("https://weibo.com/u/1234", ""),
        ("https://space.bilibili.com/1234", ""),
    ],
)
def test_a_profile_loses_its_tab_and_parameters(url, tail):
    assert profile_at(url + tail).url == url


@pytest.mark.parametrize(
    "rest",
    [
        "www.facebook.com/sharer/sharer.php?u=x",
        "www.facebook.com/sharer.php?u=x",
        "www.facebook.com/",
        "www.facebook.com/wix",
        "twitter.com/intent/tweet?text=x",
        "twitter.com/share?url=x",
        "twitter.com/mill/status/1",
        "www.linkedin.com/shareArticle?url=x",
        "www.instagram.com/p/abc/",
        "www.youtube.com/watch?v=abc",
        "www.pinterest.com/pin/create/button/",
        "service.weibo.com/share/share.php",
        "t.me/share/url?url=x",
        "notfacebook.com/mill",
    ],
)
def test_what_is_no_profile(rest):
    assert profile_at(f"https://{rest}") is None


def test_a_sites_own_are_named_after_it_or_stand_out():
    links = [("https://x.com/friend", 9), ("https://x.com/MillBakery", 1), ("https://twitter.com/millbakery", 1)]
    links += [("https://instagram.com/loaves", 3), ("https://instagram.com/friend", 1)]
    links += [(f"https://linkedin.com/in/{name}", 1) for name in ("ana", "bo", "cy")]
    assert own_profiles(links, ["mill.example"]) == ["https://twitter.com/millbakery", "https://instagram.com/loaves"]
