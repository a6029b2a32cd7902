"""A large page's text must be gone before its points are written."""

import gc
import sys

import pytest

from freshdex.chunk import chunk
from freshdex.settings.chunk import ChunkSettings, Strategy
from tests.chunk.support import page, prose, table


@pytest.mark.parametrize("strategy", Strategy)
def test_nothing_holds_a_document_once_it_is_cut(model, strategy):
    rows = [[f"Pier {number}", "open"] for number in range(100)]
    document = page(f"<h1>Piers</h1><p>{prose('pier', 40)}</p>{table(['Name', 'State'], rows)}")
    gc.collect()
    gc.disable()  # a cycle is collected late, if ever, in a process with a large heap
    try:
        holders = sys.getrefcount(document), sys.getrefcount(document.text)
        count = len(chunk(document, ChunkSettings(strategy=strategy), model))
        after = sys.getrefcount(document), sys.getrefcount(document.text)
    finally:
        gc.enable()
    assert count > 1
    assert after == holders
