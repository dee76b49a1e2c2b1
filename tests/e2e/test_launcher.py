"""run.py, for someone who has nothing but Python."""

import runpy
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def launcher(tmp_path):
    for name in ("run.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return runpy.run_path(str(tmp_path / "run.py"))


def test_the_launcher_tells_a_url_from_a_command(launcher):
    for words in ([], ["example.org", "--depth", "1"], ["http://intranet"], ["localhost"]):
        assert launcher["crawler_words"](words) == ["demo", *words]
    for words in (["export", "pages"], ["--data=./here", "status"]):
        assert launcher["crawler_words"](words) == words


def test_the_launcher_says_what_python_lacks(launcher, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"needs Python 3\.11"):
        patch.setattr(sys, "version_info", (3, 9, 2))
        launcher["main"]([])
    monkeypatch.setitem(sys.modules, "ensurepip", None)
    with pytest.raises(SystemExit, match="apt install python3-venv"):
        launcher["make_environment"]()


def add_wheel(folder, name, platform):
    with ZipFile(folder / f"{name}-1-py3-none-{platform}.whl", "w") as wheel:
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")


def test_a_missing_wheel_is_told_from_a_missing_network(launcher, tmp_path, monkeypatch):
    index = tmp_path / "index"
    index.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    launcher["PIP_INSTALL"][0] = sys.executable
    (tmp_path / "pyproject.toml").write_text('project.dependencies = ["pure", "native>=1"]')
    assert "cannot reach its package index" in launcher["why_not_installed"]()
    for name, platform in (("setuptools", "any"), ("pure", "any"), ("native", "win32")):
        add_wheel(index, name, platform)
    assert launcher["why_not_installed"]().startswith("native has no wheel for Python 3.")
