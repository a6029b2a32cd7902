"""Sample files. `make.py` writes those that are named after LibreOffice or pandoc."""

import io
import zipfile
from pathlib import Path

import pytest

from freshdex.errors import PageError
from tests.clean.support import cleaned

FOLDER = Path(__file__).parent


def sample(name):
    return (FOLDER / name).read_bytes()


def read(name, body=None):
    """As a server that knows no media types would send it."""
    body = sample(name) if body is None else body
    return cleaned(body, content_type="application/octet-stream", url=f"https://a.example/{name}")


def refusal(name, body=None):
    with pytest.raises(PageError) as raised:
        read(name, body)
    return raised.value


def edited(name, part, old, new):
    """A sample with one of its parts changed or, if `old` is None, added."""
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(FOLDER / name) as source,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for each in source.namelist():
            content = source.read(each)
            if each == part:
                assert old.encode() in content
                content = content.replace(old.encode(), new.encode(), 1)
            copy.writestr(each, content)
        if old is None:
            copy.writestr(part, new)
    return packed.getvalue()
