import pytest

from crawler.cores import quotas
from crawler.errors import UsageError
from crawler.inputs.config import load_settings


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, [1]),
        (
            "3:cpu,cpuacct:/box",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [3],
        ),
        ("3:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_quota_is_read(tmp_path, membership, files, expected):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert quotas(tmp_path / "membership", tmp_path) == expected


def test_the_count_can_be_set(monkeypatch):
    monkeypatch.setenv("CRAWLER_CORES", "3")
    assert load_settings().cores == 3
    monkeypatch.setenv("CRAWLER_CORES", "0")
    with pytest.raises(UsageError, match="cores"):
        load_settings()
