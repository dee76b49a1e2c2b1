"""The command as a person meets it: mistakes, progress, the demo, and an installed copy."""

import os
import pty
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest

from crawler.cli import main
from crawler.cli.progress import ProgressLine
from tests.support.command import FLAT_OUT, PROGRAM

ROOT = Path(__file__).parents[2]
URL = "http://127.0.0.1:9/"


@pytest.mark.parametrize(
    ("words", "code", "named"),
    [
        (["crawl"], 2, "give a URL"),
        (["crawl", "not a url"], 2, "is not a seed"),
        (["crawl", "http://me:hunter2@127.0.0.1:9/"], 2, "[[site]]"),
        (["crawl", URL, "--max-page", "3"], 2, "--max-pages"),
        (["crawl", URL, "--rate", "fast"], 2, "--rate"),
        (["crawl", URL, "--exclude", "re:("], 2, "regular expression"),
        (["crawl", URL, "--field", "price=css:>>"], 2, "price"),
        (["crawl", URL, "--reset", "exlude"], 2, "did you mean 'exclude'"),
        (["crawl", URL, "--name", "a/b"], 2, "cannot name a crawl"),
        (["crawl", URL, "--config", "missing.toml"], 2, "missing.toml"),
        (["crawl", URL, "--store", "mysql://me:hunter2@localhost/db"], 2, "store"),
        (["crawl", URL, "--data", os.devnull], 1, "cannot open the store"),
        (["crawl", "--seeds", "missing.txt"], 2, "missing.txt"),
        (["crawl", "--seeds", "."], 2, "directory"),
        (["crawl", "--seeds", os.devnull], 2, "holds no seed"),
        (["seed"], 2, "give a URL"),
        (["seed", URL, "--broker", "redis://me:hunter2@127.0.0.1:9"], 2, "amqp"),
        (["why", URL], 1, "there is no store"),
        (["pause"], 1, "there is no store"),
        (["rate", "5"], 2, "give a host and a rate"),
        (["crwal"], 2, "crwal"),
        ([URL], 2, f"crawler crawl {URL}"),
        (["delete", "shop"], 2, "--name NAME"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(words, code, named, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"CRAWLER_BROKER": "amqp://127.0.0.1:9"})
    with pytest.raises(SystemExit) as exit:
        main(words)
    out, err = capsys.readouterr()
    assert (exit.value.code, out, os.listdir()) == (code, "", [])
    assert named in err
    assert "hunter2" not in err


def test_progress_rewrites_one_line_on_a_terminal(cli, site):
    ours, theirs = pty.openpty()
    words = [*PROGRAM, "crawl", site.grow(10).url, "--rate", "10"]
    with subprocess.Popen(words, env=cli.env | {"TERM": "xterm"}, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    progress, _, summary = shown.decode().rpartition("\r\x1b[K")
    assert process.returncode == 0
    assert "\r[" in progress
    assert "\n" not in progress
    assert summary.startswith("Finished")


def test_progress_is_a_plain_line_now_and_then_elsewhere(monkeypatch, capsys):
    now = 0.0
    monkeypatch.setattr("crawler.cli.progress.time", type("Clock", (), {"monotonic": lambda: now}))
    with ProgressLine() as progress:
        for now in range(12):
            progress({"fetched": 1000 * now, "pending": 7, "failed": 0, "skipped": 1})
    assert capsys.readouterr().err.splitlines() == [
        "5,000 fetched, 7 pending, 0 failed, 1 skipped; 1,000 a second",
        "10,000 fetched, 7 pending, 0 failed, 1 skipped; 1,000 a second",
    ]


def test_the_demo_of_a_site_stops_early_and_says_how_to_go_on(cli, site):
    done = cli.run("demo", site.grow(40).url, *FLAT_OUT)
    assert (len(site.paths), "Page 0" in done.stdout, "desk0@example.org" in done.stdout) == (30, True, True)
    hint = next(line for line in done.stderr.splitlines() if line.startswith("For the rest"))
    cli.run(*hint.partition(": crawler ")[2].split())
    assert len(site.paths) == 40


def test_a_built_wheel_installs_and_crawls_outside_the_checkout(cli, tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(ROOT / "crawler", source / "crawler", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, source], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "--python", environment, "install", *offline, wheel], check=True)
    # The dependencies are borrowed. A folder added this way does not bring its link to the checkout.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def data_files(package):
        return {path.relative_to(package) for path in package.rglob("*.*") if path.suffix != ".pyc"}

    assert data_files(packages / "crawler") == data_files(source / "crawler")
    shutil.rmtree(source)
    env = cli.env | {"TMPDIR": str(tmp_path), "PYTHONPATH": ""}
    done = subprocess.run([environment / "bin/crawler", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "6 pages" in done.stderr
    assert all(found in done.stdout for found in ("示例茶庄", "kefu@example.org", "green tea", "茶叶"))


def test_rate_says_what_default_meant(cli):
    assert "The rate for hosts with no rule is now 5." in cli.run("rate", "default", "5").stderr
    cli.run("rate", "example.org", "5")
    assert "The rate set for example.org is removed." in cli.run("rate", "example.org", "default").stderr
