#!/usr/bin/env python3
"""Run rabbit-crawler from this checkout with nothing but Python. It keeps its own environment in .venv-run.

python3 run.py              crawl a sample site, and show the results
python3 run.py URL          the same for a site of your choice
python3 run.py COMMAND ...  any `crawler` command, such as: crawl --help
python3 run.py test [...]   the tests; further words go to pytest
python3 run.py quick [...]  the tests that start no service and no browser, in under a minute
python3 run.py lint         style, types and the directions of imports
"""

# An old Python must be able to read this file, to say that it is too old.
import hashlib
import os
import platform
import re
import shlex
import subprocess
import sys

OLDEST_PYTHON = (3, 11)
MOST_TEST_WORKERS = 4
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])

ROOT = os.path.dirname(os.path.abspath(__file__))
ENVIRONMENT = os.path.join(ROOT, ".venv-run")
BIN = os.path.join(ENVIRONMENT, "bin")
PIP_INSTALL = [os.path.join(BIN, "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]


def say(text):
    print(text, file=sys.stderr, flush=True)


def is_done(step, key):
    try:
        with open(os.path.join(ENVIRONMENT, step + ".done")) as stamp:
            return stamp.read() == key
    except OSError:
        return False


def mark_done(step, key):
    with open(os.path.join(ENVIRONMENT, step + ".done"), "w") as stamp:
        stamp.write(key)


def make_environment():
    key = sys.version + sys.base_prefix + ROOT
    if is_done("venv", key):
        return
    try:
        import ensurepip  # noqa: F401
        import venv
    except ImportError:
        sys.exit("This Python lacks its venv module. On Debian and Ubuntu: sudo apt install python3-venv")
    try:
        venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not make an environment in {ENVIRONMENT}: {error}")
    mark_done("venv", key)


def install(extra=""):
    """Only when the dependencies have changed. The code itself runs from the checkout."""
    make_environment()
    with open(os.path.join(ROOT, "pyproject.toml"), "rb") as project:
        key = hashlib.sha256(project.read()).hexdigest()
    if is_done(extra or "plain", key):
        return
    say(f"Installing into {ENVIRONMENT}. This takes a minute, once.")
    if subprocess.call([*PIP_INSTALL, "--editable", f".[{extra}]" if extra else "."], cwd=ROOT, stdout=sys.stderr):
        sys.exit(why_not_installed())
    mark_done("plain", key)
    mark_done(extra or "plain", key)


def lacking_wheel(requirements):
    """The first of them for which pip finds no wheel."""
    trial = [*PIP_INSTALL, "--dry-run", "--ignore-installed", "--no-deps", "--retries", "1", "--only-binary", ":all:"]
    complaint = subprocess.run([*trial, *requirements], capture_output=True, text=True).stderr
    found = re.search(r"No matching distribution found for ([\w.-]+)", complaint)
    return found and found[1]


def why_not_installed():
    import tomllib

    # Every index has this one, for every platform.
    if lacking_wheel(["setuptools"]):
        return "pip cannot reach its package index: see above. Check the network, and pip's proxy settings."
    with open(os.path.join(ROOT, "pyproject.toml"), "rb") as project:
        name = lacking_wheel(tomllib.load(project)["project"]["dependencies"])
    if not name:
        return "pip could not install the dependencies: see above."
    return (
        f"{name} has no wheel for Python {platform.python_version()} on {platform.platform()}, and could not be built "
        "here. Use Python 3.11 to 3.14, on Linux with glibc or on a Mac with Apple silicon; or use the Dockerfile."
    )


def crawler_words(words):
    """No command's name has a dot, a colon or a slash."""
    is_url = words and not words[0].startswith("-") and (words[0] == "localhost" or set(words[0]) & set(".:/"))
    return ["demo", *words] if is_url or not words else words


def main(words):
    if sys.version_info < OLDEST_PYTHON:
        found = sys.version.split()[0]
        sys.exit(f"rabbit-crawler needs Python 3.11 or later, and this is {found}. Try: python3.11 run.py")
    if os.name != "posix":
        sys.exit("rabbit-crawler runs on Linux and macOS. On Windows, use WSL.")
    if words in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    os.environ["PATH"] = BIN + os.pathsep + os.environ.get("PATH", os.defpath)
    if words == ["lint"]:
        install("lint,test")
        return max(abs(subprocess.call(linter, cwd=ROOT)) for linter in LINTERS)
    if words[:1] == ["quick"]:
        words = ["test", "-m", "quick", *words[1:]]
    if words[:1] == ["test"]:
        install("test")
        os.chdir(ROOT)
        command = ["python", "-m", "pytest", "-n", str(min(os.cpu_count() or 1, MOST_TEST_WORKERS)), *words[1:]]
    else:
        install()
        # The commands that the crawler suggests must work for someone who has no `crawler` on the path.
        os.environ["CRAWLER_PROGRAM"] = "python3 " + shlex.quote(sys.argv[0])
        command = ["crawler", *crawler_words(words)]
    program = os.path.join(BIN, command[0])
    return os.execv(program, [program, *command[1:]])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
