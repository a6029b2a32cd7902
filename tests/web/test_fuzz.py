import pytest

from ops.fuzz_api import fuzz


@pytest.mark.slow
def test_schemathesis_finds_no_fault():
    assert fuzz(examples=15, seed=1, on_postgres=True)
