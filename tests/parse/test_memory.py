"""No page within the size limit may take more than 500 MB. Each is read in a process of its own."""

import subprocess
import sys

import pytest

READ = """
import resource, sys
from crawler.messages import CrawlRef, ExtractionConfig, ResponseHead
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.response import read_page

page = ResponseHead(CrawlRef("c", 1, 0, 0), "http://a.example/", "html", 200,
    "text/html; charset=utf-8", "", "", 2**24, 0)
config = ExtractionConfig(fields={{"link": "css:a::attr(href)"}} if {with_rule} else {{}})
content = read_page(page, ({markup}).encode(), Extractor(config))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
try:  # On Linux that figure may be the parent's.
    peak = int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) * 1024
except OSError:
    pass
print(peak, len(content.text), content.links.count("http"))
"""


@pytest.mark.parametrize(
    ("markup", "with_rule", "links"),
    [
        ("'<p><a href=' + 'x' * 100_000 + '>' + '<p>x' * 20_000", False, 1),
        ("'<p><a href=' + 'x' * 100_000 + '>' + '<p>x' * 6_000", True, 1),
        ("'<p><b style=' + 'x' * 100_000 + '>' + '<p>x' * 20_000", False, 0),
        ("'<p>x' * 2_600_000", False, 0),
        ("''.join(map(chr, range(0x4E00, 0x5E00))) * 800", False, 0),
    ],
    ids=["copied link", "copied link with a rule", "copied style", "tags", "one run of Chinese"],
)
def test_a_page_takes_less_than_500_mb(markup, with_rule, links):
    said = subprocess.check_output([sys.executable, "-c", READ.format(markup=markup, with_rule=with_rule)], text=True)
    peak, text_chars, found_links = map(int, said.split())
    assert peak < 500 * 10**6
    assert text_chars > 10_000 and found_links == links
