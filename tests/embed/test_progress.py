"""What a user hears from the process that prepares a model."""

import subprocess
import sys

import pytest

from freshdex.embed.prepare import cache, progress
from freshdex.errors import UsageError
from tests.support.product import eventually


def test_reports_are_logged_and_the_libraries_output_is_not(capsysbinary, caplog):
    print("A warning with no line end", end="")
    progress.report("Converting")
    print("MemoryError\n")
    with caplog.at_level("INFO", "freshdex"):
        assert progress.relay(capsysbinary.readouterr().out.splitlines()) == "MemoryError"
    assert caplog.messages == ["Converting"]


def test_a_download_is_reported_when_it_grows(tmp_path, monkeypatch):
    reports = []
    monkeypatch.setattr(progress, "report", reports.append)
    monkeypatch.setattr(progress, "_DOWNLOAD_SECONDS", 0.001)
    (tmp_path / "tokenizer").write_bytes(bytes(10**6))
    with progress.reporting_download(tmp_path), (tmp_path / "weights").open("wb") as file:
        file.truncate(2 * 10**6)
        eventually(lambda: reports)
    assert reports == ["Downloaded 3 MB of the model"]


def test_a_killed_preparation_blames_memory_and_leaves_nothing(empty_cache, monkeypatch):
    start = subprocess.Popen
    stand_in = [sys.executable, "-c", "import os; os.kill(os.getpid(), 9)"]
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: start(stand_in, **options))
    with pytest.raises(UsageError, match="lack of memory"):
        cache.prepared("some/model")
    assert not [path for path in empty_cache.iterdir() if path.is_dir()]
