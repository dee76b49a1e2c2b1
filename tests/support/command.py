"""The `crawler` command, run as a user runs it."""

import json
import os
import subprocess
import sys

from tests.support.parts import kill_group

FLAT_OUT = ("--rate", "unlimited")
PROGRAM = (sys.executable, "-P", "-m", "crawler")


class Crawler:
    """Commands that share one data folder."""

    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CRAWLER_")}
        self.env["CRAWLER_DATA"] = str(self.data)
        self._log = folder / "started.log"
        self._started = []

    def run(self, *words, expect=0, input=None, timeout_s=120):
        done = subprocess.run(
            [*PROGRAM, *map(str, words)],
            env=self.env,
            cwd=self.folder,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout_s,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert expect is None or done.returncode == expect, f"exit {done.returncode}: {done.stderr}"
        return done

    def start(self, *words):
        with self._log.open("ab") as log:
            process = subprocess.Popen(
                [*PROGRAM, *map(str, words)],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    @property
    def log(self):
        """What the started commands have printed."""
        return self._log.read_text() if self._log.exists() else ""

    def rows(self, table, *words):
        lines = self.run("export", table, "--format", "jsonl", *words).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def by_path(self, table, site, *words):
        rows = self.rows(table, *words)
        return {row["url"].removeprefix(site.url): row for row in rows if row["url"].startswith(site.url + "/")}

    def status(self, *words):
        return json.loads(self.run("status", "--json", *words).stdout)

    def configure(self, toml):
        (self.folder / "crawler.toml").write_text(toml)
        self.env["CRAWLER_CONFIG"] = str(self.folder / "crawler.toml")

    def close(self):
        for process in self._started:
            kill_group(process)
