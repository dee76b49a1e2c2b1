"""One whole crawl by each crawler: what it cost, and the pages it got."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.processes import Command, Cost, measured, output_of, run_together
from bench.rivals.job import PER_HOST
from bench.server import Server
from bench.service import Settings, service

Run = tuple[Cost, list[str]]
Contender = Callable[[Server], Run]

FLAT_OUT = ("--rate", "unlimited", "--per-host", str(PER_HOST))
RIVAL_PROCESSES = 2


def embedded(server: Server, pace: Command = FLAT_OUT, store: str = "") -> Run:
    with TemporaryDirectory(prefix="bench-") as data:
        return _ours(["crawl", *pace], server, {"CRAWLER_DATA": data, "CRAWLER_STORE": store})


def checking(server: Server) -> Run:
    with TemporaryDirectory(prefix="bench-") as data:
        return _ours(["check", "--name", "default", "--offline", *FLAT_OUT], server, {"CRAWLER_DATA": data})


def over_rabbitmq(server: Server) -> Run:
    with service(server) as settings:
        return seeded(server, settings)


def seeded(server: Server, settings: Settings, pace: Command = FLAT_OUT) -> Run:
    return _ours(["seed", "--wait", *pace], server, settings)


def _ours(words: Command, server: Server, settings: Settings) -> Run:
    trust = ["--ca-file", str(server.ca_file)] if server.ca_file else []
    with measured() as cost:
        run_together(["crawler", *words, *trust, *server.seeds], settings=settings)
    return cost, _urls(output_of(["crawler", "export", "pages", "--format", "jsonl"], settings))


def rival(server: Server, module: str, words: str) -> Run:
    """The hosts are split between the processes, so they share nothing."""
    with TemporaryDirectory(prefix="bench-") as folder:
        shares = {Path(folder, f"{at}.jsonl"): server.seeds[at::RIVAL_PROCESSES] for at in range(RIVAL_PROCESSES)}
        program = [sys.executable, "-m", f"bench.rivals.{module}"]
        with measured() as cost:
            run_together(*([*program, str(out), words, *seeds] for out, seeds in shares.items()))
        return cost, [url for out in shares for url in _urls(out.read_bytes())]


def wget2(server: Server) -> Run:
    options = [f"--max-threads={PER_HOST * len(server.seeds)}", "--no-ocsp", "--no-hsts", "--no-hpkp"]
    if server.ca_file:
        options += [f"--ca-certificate={server.ca_file}", "--no-ocsp-stapling", "--compression=gzip"]
    return _download(["wget2", *options, "--ignore-tags=link,img,object,script"], server)


def wget(server: Server) -> Run:
    return _download(["wget", "--follow-tags=a"], server)


def _download(command: list[str], server: Server) -> Run:
    server.take_hits()
    with TemporaryDirectory(prefix="bench-") as folder, measured() as cost:
        run_together([*command, "--no-config", "-nv", "-r", "-l", "inf", "-P", folder, *server.seeds])
    return cost, [hit.url for hit in server.take_hits() if hit.status == 200]


def _urls(json_lines: bytes) -> list[str]:
    return [json.loads(line)["url"] for line in json_lines.splitlines()]
