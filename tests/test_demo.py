"""What `make run` shows a new user."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.site import article

DEMO = Path(__file__).parents[1] / "ops" / "demo.py"

pytestmark = pytest.mark.slow


def demo(folder, *arguments):
    command = [sys.executable, DEMO, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tour_embeds_only_the_edit_and_leaves_nothing_behind(tmp_path):
    shown = demo(tmp_path)
    assert "pages: 5 indexed" in shown
    assert "chunks: 1 embedded" in shown
    assert "borrowing.html#loan-period" in shown
    assert list(tmp_path.iterdir()) == []


def test_a_page_of_ones_own(tmp_path, site):
    site.pages["/tides"] = article("Tides", "The moon pulls the sea up the beach twice a day.")
    assert "The moon pulls the sea" in demo(tmp_path, site.url("/tides"))
