"""`fab` beside hosts that it must not or cannot use. Nothing here gets as far as an install."""

import socket
import subprocess

import pytest

from deploy.ssh import trusted_keys
from tests.deploy.rig import NASTY, new_key
from tests.support.parts import free_port


@pytest.fixture(autouse=True)
def no_real_broker(operator):
    operator.env["CRAWLER_BROKER"] = f"amqp://127.0.0.1:{free_port()}"


def test_with_no_hosts_nothing_runs_anywhere(operator):
    assert "no hosts" in operator.fab("deploy", expect=2)
    assert "no hosts" in operator.fab("-H", ",", "setup", expect=2)
    assert not (operator.folder / "rabbit-crawler").exists()


def test_wrong_settings_are_refused_before_any_host_is_touched(operator):
    hosts = f"127.0.0.2:{free_port()},127.0.0.3:{free_port()}"
    del operator.env["CRAWLER_BROKER"]
    assert "several hosts need one broker" in operator.fab("-H", hosts, "deploy", expect=2)
    assert "whole number" in operator.fab("-H", hosts, "scale", "--parsers", "1; reboot", expect=2)
    operator.write("conf/crawler.toml", 'brokr = "x"')
    assert "brokr" in operator.fab("-H", hosts, "deploy", expect=2)


def test_unknown_and_changed_host_keys_are_refused(operator):
    unknown, changed = operator.new_host(), operator.new_host()
    operator.known_hosts.write_text(f"[{changed.ip}]:{changed.port} {new_key(operator.folder / 'other')}")
    output = operator.fab("-H", f"{unknown.address},{changed.address}", "deploy", expect=1)
    assert f"[{unknown.ip}] the host key of [{unknown.ip}]:{unknown.port} is unknown (SHA256:" in output
    assert f"[{changed.ip}] the host key of {changed.ip} is not the one in known_hosts" in output
    assert not unknown.root.exists()
    assert not changed.root.exists()


def test_ssh_config_is_followed_and_a_jump_host_is_verified_too(operator):
    jump, far = operator.new_host(), operator.new_host()
    operator.write("ssh", f"Host far\nHostName {far.ip}\nPort {far.port}\nProxyJump {jump.address}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", operator.known_hosts], check=True, capture_output=True)
    assert "[far] nothing is deployed" in operator.fab("-S", "ssh", "-H", "far", "status", expect=1)
    operator.known_hosts.write_text(far.known_as)
    assert f"[{jump.ip}]:{jump.port} is unknown" in operator.fab("-S", "ssh", "-H", "far", "status", expect=1)


def test_marked_lines_of_known_hosts_grant_nothing(tmp_path):
    good, revoked = new_key(tmp_path / "good"), new_key(tmp_path / "revoked")
    lines = [f"@cert-authority * {good}", "a b c", "", f"a,b  {good}", f"c {revoked}", f"@revoked * {revoked}"]
    assert [name for name, _ in trusted_keys(lines)] == ["a", "b"]


def test_setup_finishes_on_the_hosts_that_it_can_use(operator):
    good, no_python, too_deep = operator.new_host(), operator.new_host(), operator.new_host()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        operator.write(
            "conf/hosts.toml",
            f"""
            hosts.closed.address = "127.0.0.1:{free_port()}"
            hosts.mute.address = "127.0.0.1:{mute.getsockname()[1]}"
            hosts.no-python = {{ address = "{no_python.address}", python = '''{NASTY}''' }}
            hosts.too-deep = {{ address = "{too_deep.address}", root = "{"x" * 90}" }}
            hosts.good = {{ address = "{good.address}", root = 'a "$b" 5%' }}
            """,
        )
        output = operator.fab("-t", "5", "setup", expect=1)
    assert "[closed] cannot connect" in output
    assert "[mute] cannot connect" in output
    assert f"[no-python] {NASTY} is not Python 3.11" in output
    assert "too long a path" in output
    assert "[good] ready" in output
    assert "failed on closed, mute, no-python, too-deep (4 of 5)" in output
    unit = (good.home / ".config/systemd/user/rabbit-crawler.service").read_text()
    assert f'ExecStart=/bin/sh "{good.home}/a \\"$$b\\" 5%%/service" start' in unit
    assert "loginctl enable-linger" in good.boot_calls.read_text()
    assert "systemctl --user enable rabbit-crawler.service" in good.boot_calls.read_text()
    assert not list(operator.folder.glob("**/pwned"))
