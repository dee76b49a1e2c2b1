import random

import phonenumbers
import pytest
from phonenumbers import PhoneNumberFormat

from crawler.parse.extractors.contacts.phones import find_phones
from crawler.parse.readers import read_document

LONDON, LONDON_2, BEIJING, BERLIN = "+442079460958", "+442079460959", "+861065529988", "+493012345678"


def phones(page, host="mill.com"):
    return find_phones(read_document(f"https://{host}/", page.encode(), "text/html; charset=utf-8"))


@pytest.mark.parametrize(
    ("host", "page", "expected"),
    [
        ("mill.com", "+44 (0)20 7946 0958", [LONDON]),
        ("mill.com", "Tel.0044 20 7946 0958", [LONDON]),
        ("mill.com", "<a href='tel:%2B44-20-7946-0958;ext=2'>Ring</a>", [LONDON]),
        ("mill.com", '<script type="application/ld+json">{"telephone": ["+442079460958"]}</script>', [LONDON]),
        ("mill.co.uk", "<span itemprop=telephone>02079460958</span>", [LONDON]),
        ("mill.co.uk", "<dt>Phone<dd>02079460958", [LONDON]),
        ("mill.co.uk", "T: 020 7946 0958 F: 020 7946 0959", [LONDON]),
        ("mill.co.uk", "Tel/Fax: 020 7946 0958", [LONDON]),
        ("mill.co.uk", "Call 020 7946 0958 9am to 5pm", [LONDON]),
        ("mill.co.uk", "Call us to order: 020 7946 0958", [LONDON]),
        ("mill.co.uk", "Call 020 7946 0958 ext. 12", [LONDON]),
        ("mill.co.uk", "Tel 020 7946 0958x12", [LONDON]),
        ("mill.co.uk", "Tel: 02079460958, 02079460959", [LONDON, LONDON_2]),
        ("mill.co.uk", "020 7946 0958 (tel) 020 7946 0959 (fax)", [LONDON]),
        ("mill.co.uk", "020 7946 0958 Fax 020 7946 0959", [LONDON]),
        ("mill.co.uk", "Fax: <a href='tel:+442079460959'>020 7946 0959</a> Tel: 020 7946 0958", [LONDON]),
        ("mill.com", "London EC1A 1BB<p>020 7946 0958", [LONDON]),
        ("mill.com", "<html lang=en-GB>020 7946 0958", [LONDON]),
        ("mill.io", "+44 20 7946 0958, or ring 020 7946 0959", [LONDON, LONDON_2]),
        ("mill.com", "(212) 555-0123 or 1-800-555-0199", ["+12125550123", "+18005550199"]),
        ("mill.de", "Telefon 030 / 1234 5678 / 030 8765432", [BERLIN, "+49308765432"]),
        ("mill.de", "Tel. 030 12345678/79 Telefax 030 12345680", [BERLIN]),
        ("mill.fr", "Tél. : 01.42.68.53.00", ["+33142685300"]),
        ("mill.com", "电话：０１０－６５５２９９８８　传真：010-65529989　邮编：100020", [BEIJING]),
        ("mill.cn", "电话：86-10-65529988 手机：13812345678 QQ：13912345678", [BEIJING, "+8613812345678"]),
        ("mill.cn", "联系人：王先生 138 1234 5678", ["+8613812345678"]),
        ("mill.cn", "服务热线400-810-8888", ["+864008108888"]),
        ("mill.com", "<html lang=zh-TW>電話：(02)2345-6789", ["+886223456789"]),
    ],
)
def test_numbers_as_sites_write_them(host, page, expected):
    assert phones(page, host) == expected


@pytest.mark.parametrize(
    ("host", "page"),
    [
        ("mill.co.uk", "Company number 02079460123"),
        ("mill.co.uk", "Call in! Registered in England no. 02079460123"),
        ("mill.co.uk", "Order no. 020 7946 0123, and 02079460124 more"),
        ("mill.co.uk", "Fax: 020 7946 0958, 020 7946 0959"),
        ("mill.co.uk", "Fax number: +44 20 7946 0958"),
        ("mill.co.uk", '<script type="application/ld+json">{"faxNumber": "+442079460958"}</script>'),
        ("mill.de", "Telefon ab 03.04.2019, Telefon bis 2019-04-01, Telefon 08.00 - 17.00 Uhr"),
        ("mill.de", "Steuernummer 040/123/45678, USt-IdNr. DE 301234567, 04109 Leipzig"),
        ("mill.de", "IBAN DE89 3704 0044 0532 0130 00"),
        ("mill.de", "Telefon 3012345678"),
        ("mill.de", "Umsatz +4.930.123.456 Euro"),
        ("mill.cn", "京ICP备13012345号 京公网安备11010502030143 13812345678@qq.com"),
        ("mill.com", "Phone 020 7946 0958"),
        ("mill.com", "ISBN 978-212-555-0123, https://mill.com/212-555-0123"),
    ],
)
def test_what_is_no_phone(host, page):
    assert phones(page, host) == []


@pytest.mark.parametrize("style", [PhoneNumberFormat.NATIONAL, PhoneNumberFormat.INTERNATIONAL])
def test_each_countrys_own_way_of_writing_is_read(style):
    countries = "AT AU BE BR CA CH CN DE DK ES FR HK IE IN IT JP KR MX NL NZ PL RU SE SG TR TW US VN ZA"
    for region in countries.split():
        for sort in (phonenumbers.PhoneNumberType.FIXED_LINE, phonenumbers.PhoneNumberType.MOBILE):
            number = phonenumbers.example_number_for_type(region, sort)
            page = f"Tel: {phonenumbers.format_number(number, style)}."
            assert phones(page, f"mill.{region.lower()}") == [
                f"+{number.country_code}{phonenumbers.national_significant_number(number)}"
            ], page


def test_any_text_gives_only_valid_numbers():
    chance, pieces = random.Random(1), [*"0123456789 +()-/.\n", "Tel ", "Fax", "030", "+49", "００"]
    found = [each for _ in range(300) for each in phones("".join(chance.choices(pieces, k=60)), "mill.de")]
    assert found
    assert all(phonenumbers.is_valid_number(phonenumbers.parse(each)) for each in found)


@pytest.mark.parametrize("piece", ["1", "1 ", "+1(", "Tel 030 1234567 "])
def test_a_page_of_digits_does_not_hang(piece):
    assert len(phones(piece * 50_000, "mill.de")) <= 1
