"""The tutorial's commands print what it says."""

import re
import shlex
from pathlib import Path

from crawler.cli.folders import sample_site

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial(cli):
    lines = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S)).splitlines()
    assert len(lines) > 15
    printed = ""
    with sample_site() as url:
        for line in lines:
            if line.startswith("# "):
                assert line[2:] in printed
            else:
                program, *words = shlex.split(line.replace("http://127.0.0.1:8000/", url))
                assert program == "crawler"
                done = cli.run(*words)
                printed = done.stdout + done.stderr
