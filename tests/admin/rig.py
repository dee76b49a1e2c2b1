"""A real `crawler admin`, and calls to its API."""

import re

import requests

from tests.support.parts import free_port, wait_for

LOOPBACK = "127.0.0.0/8"
HOSTILE_TITLE = "<img src=x onerror=window.hacked=1><script>window.hacked=1</script>"


def link_in(log):
    found = re.findall(r"(http://\S+)/#ticket=(\S+)\n.*signs in", log)
    return found[-1] if found else None


class Admin:
    def __init__(self, cli, *words):
        self.cli = cli
        # Nothing listens there, so that a broker on the machine plays no part.
        cli.env.setdefault("CRAWLER_BROKER", f"amqp://127.0.0.1:{free_port()}")
        before = len(cli.log)
        self.process = cli.start("admin", "--port", 0, *words)
        self.url, self.ticket = wait_for(lambda: link_in(cli.log[before:]), 60)
        self.token = cli.env.get("CRAWLER_ADMIN_TOKEN") or (cli.data / "admin-token").read_text().strip()

    def ask(self, method, path, *, signed=True, headers=None, **more):
        headers = ({"Authorization": f"Bearer {self.token}"} if signed else {}) | (headers or {})
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, timeout=60, **more)

    def get(self, path, expect=200, **values):
        return _checked(self.ask("GET", f"/api/{path}", params=values), expect)

    def post(self, path, expect=200, **body):
        return _checked(self.ask("POST", f"/api/{path}", json=body), expect)

    def start(self, name, site, **options):
        options = {"rate": "unlimited", "allow_network": [LOOPBACK]} | options
        return self.post("crawls/start", name=name, seeds=site.url, options=options)

    def wait_until_finished(self, name):
        return wait_for(lambda: (now := self.get("status", name=name))["finished"] and now, 90)

    def close(self):
        self.process.terminate()
        self.process.wait(30)
        assert "Traceback" not in self.cli.log, self.cli.log


def _checked(response, expect):
    assert response.status_code == expect, response.text
    return response.json()


def fill_library(site):
    """Seven pages, a broken link and one past the depth of 2."""
    links = "".join(f'<a href="/{path}">on</a> ' for path in ("tea", "zh", "hostile", "sale", "contact", "missing"))
    site["/"] = f"<title>Home</title><p>heron pond</p>{links}"
    site["/tea"] = '<title>Tea</title><p>heron heron heron drinks tea</p><a href="/deep">on</a>'
    site["/deep"] = '<title>Deep</title><p>deep water</p><a href="/deeper">on</a>'
    site["/zh"] = "<title>绿茶的冲泡方法</title><p>龙井是中国著名的绿茶，产于浙江杭州。</p>"
    site["/hostile"] = (
        f"<title>{HOSTILE_TITLE}</title><p>heron &lt;img src=x onerror=window.hacked=1&gt; desk@example.org"
    )
    site["/sale"] = "<title>100% off</title><p>everything must go</p>"
    site["/contact"] = "<title>Contact</title><p>Write to desk@example.org or ann@example.org</p>"
    return site
