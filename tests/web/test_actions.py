import pytest

from crawler.reasons import Reason
from crawler.web.actions import action_reason

ACTS = """
    /logout /en/account/Sign-Out/ /LogOff.aspx?x=1 /users/sign_out /wp-login.php?action=logout&n=1 /?logout
    /index.php?route=account/logout /member.php?mod=logging&action=logout /shop?add-to-cart=7 /cart/add?id=1
    /checkout/cart/add/product/5/ /addtocart.php?id=2 /add-to-basket/12 /?add_to_wishlist=3 /post?replytocom=3
    /comment/reply/12
"""
PAGES = """
    /how-to-logout-safely /logout/help /docs/auth/logout /wiki/Logout /cart /cart/address /search?q=logout
    /blog/add-to-cart-buttons /checkout /catalogout /?action=view /compare/adders /layout?sort=cart /reply
"""


@pytest.mark.parametrize("target", ACTS.split())
def test_links_that_act(target):
    assert action_reason("http://site.example" + target) is Reason.ACTS


@pytest.mark.parametrize("target", PAGES.split())
def test_pages(target):
    assert action_reason("http://logout.example" + target) is None


def test_a_hidden_address():
    assert action_reason("http://site.example/cdn-cgi/l/email-protection") is Reason.ADDRESS_LINK
