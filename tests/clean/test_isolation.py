"""A reader that crashes, hangs or bloats fails its own file, and nothing else."""

import os
import signal
import time
from functools import partial

import pytest

from freshdex.clean import limits
from freshdex.clean.isolation import isolated
from freshdex.errors import PageError
from freshdex.reasons import Reason
from tests.clean.documents import read, refusal


@pytest.mark.parametrize(
    ("reader", "reason", "cause"),
    [
        (partial(signal.raise_signal, signal.SIGSEGV), Reason.UNREADABLE, "crashed its reader"),
        (partial(bytearray, 2 * limits.MAX_READER_BYTES), Reason.TOO_COMPLEX, "MB of memory"),
        (partial(sum, range(10**12)), Reason.TOO_COMPLEX, "more than 1 seconds"),
        (partial(signal.raise_signal, signal.SIGKILL), Reason.INTERNAL_ERROR, "status -9"),
        (partial(int, "x"), Reason.INTERNAL_ERROR, "ValueError"),
    ],
)
def test_reader_that_dies(reader, reason, cause):
    with pytest.raises(PageError, match=cause) as raised:
        isolated(reader, seconds=1)
    assert raised.value.reason is reason


def test_reader_that_waits_for_ever(monkeypatch):
    monkeypatch.setattr(limits, "MAX_READER_SECONDS", 0.2)
    with pytest.raises(PageError, match="took more than"):
        isolated(partial(time.sleep, 600), seconds=5)


def test_what_a_library_prints_does_not_spoil_the_reply():
    assert isolated(partial(os.write, 1, b"noise"), seconds=5) == 5


def test_documents_and_refusals_come_back_and_the_working_folder_is_not_imported(
    tmp_path, monkeypatch
):
    (tmp_path / "anydoc.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert read("talk-pandoc.pptx").text.startswith("# Opening hours")
    assert refusal("a.docx", b"PK cut short").reason is Reason.UNREADABLE
