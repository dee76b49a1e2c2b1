"""Hosts that are real SSH servers on loopback addresses, and an operator with a copy of the project."""

import getpass
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.parts import free_port, is_listening, kill_group, need_program, wait_for

PROJECT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent
NASTY = "a b'\"$(touch pwned)`touch pwned`;%s[*] #é\\"


def copy_project(target, *names):
    target.mkdir(parents=True)
    for name in names:
        if (PROJECT / name).is_dir():
            shutil.copytree(PROJECT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(PROJECT / name, target)
    # The checkout's own may have been edited to name real machines.
    (target / "conf/hosts.toml").write_text("")
    (target / "conf/crawler.toml").write_text("")
    return target


def word_of(number):
    """For a chain of pages that each say something new. One that only counted would be cut as a trap."""
    return "link" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(("CRAWLER_", "SSH_"))}


def new_key(path):
    subprocess.run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def end_supervisord(pid_file):
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
        wait_for(lambda: not pid_file.exists(), 120)


def _pip_environment():
    """How this machine reaches its package index, and its cache."""
    passed = ("PIP_", "SSL_CERT_", "REQUESTS_CA_", "XDG_CONFIG_", "XDG_CACHE_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    folders = {"XDG_CONFIG_HOME": str(Path.home() / ".config"), "XDG_CACHE_HOME": str(Path.home() / ".cache")}
    return folders | {name: value for name, value in os.environ.items() if name.upper().startswith(passed)}


class Host:
    """It has a home of its own. Its systemctl and loginctl only note their arguments in `boot_calls`."""

    def __init__(self, home, ip, authorized_keys):
        self.home, self.ip, self.port = home, ip, free_port()
        self.address = f"{getpass.getuser()}@{ip}:{self.port}"
        self.root = home / "rabbit-crawler"
        self.boot_calls = home / "boot-calls"
        programs = home / "bin"
        programs.mkdir(parents=True)
        (programs / "python3").symlink_to(Path(sys.executable).resolve())
        for name in ("systemctl", "loginctl"):
            (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"$HOME/boot-calls"\n')
            (programs / name).chmod(0o700)
        self.known_as = f"[{ip}]:{self.port} {new_key(home / 'host_key')}"
        self.env = _pip_environment() | {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin"}
        self.env["CRAWLER_ADMIN_PORT"] = "0"
        settings = [
            f"ListenAddress {ip}:{self.port}",
            f"HostKey {home}/host_key",
            f"AuthorizedKeysFile {authorized_keys}",
            "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nAuthenticationMethods publickey",
            "SetEnv " + " ".join(json.dumps(f"{name}={value}") for name, value in self.env.items()),
        ]
        (home / "sshd_config").write_text("\n".join(settings) + "\n")
        self.start()

    def start(self):
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(0o755, exist_ok=True)  # Else it refuses to start as root.
        command = [need_program("sshd"), "-D", "-f", self.home / "sshd_config", "-E", self.home / "sshd.log"]
        self._server = subprocess.Popen(command, start_new_session=True)
        wait_for(lambda: is_listening(self.port, self.ip) or self._server.poll() is not None)
        assert self._server.poll() is None, (self.home / "sshd.log").read_text()

    def go_dark(self):
        kill_group(self._server)

    @property
    def release(self):
        return (self.root / "current").resolve().name

    def crawler(self, *words):
        done = subprocess.run([self.root / "crawler", *words], env=self.env, cwd=self.home, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def rows(self, table):
        return [json.loads(line) for line in self.crawler("export", table, "--format", "jsonl").splitlines()]

    def files(self):
        """When each file that a deploy writes was last changed."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {"run", "data", "__pycache__"}
            found |= {Path(folder, name): Path(folder, name).lstat().st_mtime_ns for name in names}
        return found

    def close(self):
        self.go_dark()
        end_supervisord(self.root / "run/supervisord.pid")


class Operator:
    def __init__(self, folder):
        self.folder = folder
        names = ("crawler", "deploy", "conf", "fabfile.py", "supervisord.conf", "pyproject.toml", "setup.py")
        self.project = copy_project(folder / NASTY, *names, "README.md")
        (folder / ".ssh").mkdir()
        self.known_hosts = folder / ".ssh/known_hosts"
        self.known_hosts.touch()
        new_key(folder / ".ssh/id_ed25519")
        self.env = clean_environment() | {"HOME": str(folder)}
        self.hosts = []

    def new_host(self):
        number = len(self.hosts) + 2
        self.hosts.append(Host(self.folder / str(number), f"127.0.0.{number}", self.folder / ".ssh/id_ed25519.pub"))
        self.known_hosts.write_text("".join(host.known_as for host in self.hosts))
        return self.hosts[-1]

    def write(self, name, text):
        (self.project / name).write_text(text)

    def fab(self, *words, expect=0):
        """What it printed."""
        command = [sys.executable, "-m", "fabric", *words]
        done = subprocess.run(
            command, cwd=self.project, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        print("$ fab", *words, "\n" + done.stdout)
        assert done.returncode == expect, done.stdout
        assert all(line.startswith("[") for line in done.stdout.splitlines() if "Traceback" in line)
        return done.stdout

    def close(self):
        for host in self.hosts:
            host.close()
