"""compose.yaml and the Dockerfile, as far as they can be tried with no container engine."""

import json
import re

import yaml

from tests.deploy.rig import PROJECT
from tests.support.broker import Broker
from tests.support.parts import free_port, is_listening, wait_for

SERVICES = yaml.safe_load((PROJECT / "compose.yaml").read_text())["services"]


def test_the_image_gets_the_files_that_it_copies():
    copied = re.findall(r"(?m)^COPY (.*) \S+$", (PROJECT / "Dockerfile").read_text())
    admitted = re.findall(r"(?m)^!(.*)", (PROJECT / ".dockerignore").read_text())
    assert sorted(" ".join(copied).split()) == sorted(admitted)
    assert all((PROJECT / name).exists() for name in admitted)


def test_the_composed_commands_make_a_service_on_the_shipped_broker_settings(cli, postgres_url, site, tmp_path):
    port = free_port()
    cli.env |= {"CRAWLER_ADMIN_PORT": str(port), "CRAWLER_ADMIN_TOKEN": "t" * 32}
    cli.env["CRAWLER_CONFIG"] = str(PROJECT / "conf/crawler.toml")
    with Broker(tmp_path / "broker", (PROJECT / "conf/rabbitmq.conf").read_text()) as broker:
        assert "64000000" in broker.ctl("eval", "application:get_env(ra, wal_max_size_bytes).")
        cli.env["CRAWLER_BROKER"] = broker.url
        for service in SERVICES.values():
            if "build" in service:
                assert set(service["environment"]) == {"CRAWLER_BROKER", "CRAWLER_STORE"}
                cli.start(*(word.replace("0.0.0.0", "127.0.0.1") for word in service["command"]))
        cli.run("seed", site.grow(5).url, "--rate", "unlimited", "--wait")
        wait_for(lambda: is_listening(port), 60)
        assert json.loads(cli.run("status", "--json", "--server", f"http://localhost:{port}").stdout)["fetched"] == 5
