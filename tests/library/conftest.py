from contextlib import ExitStack

import pytest

import freshdex as package
from tests.web.support import TOKEN, serving

WIKI = '[[sources]]\nname = "wiki"\npush = true\nallow = "https://wiki.test/"\n'


@pytest.fixture
def local(freshdex, monkeypatch):
    """`freshdex.open` on an installation with two sources that take pushes on one prefix."""
    freshdex.configure(WIKI + WIKI.replace('"wiki"', '"hr"'))
    for name, value in freshdex.variables().items():
        monkeypatch.setenv(name, value)
    with package.open(config=freshdex.config[1]) as dex:
        dex.sync("wiki", [])
        yield dex


@pytest.fixture
def server(freshdex, local):
    """An admin's HTTP client for the same installation. It has no worker."""
    with serving(freshdex, API_TOKEN=TOKEN) as http:
        http.headers["Authorization"] = f"Bearer {TOKEN}"
        yield http


@pytest.fixture
def connect(freshdex, server):
    """Connect with a new write token that has these options, or with none as the admin."""

    def connected(name=None, *options):
        made = name and freshdex.run("tokens", "create", name, "--role", "write", *options)
        token = made.out.strip() if made else TOKEN
        return stack.enter_context(package.connect(str(server.base_url), token))

    with ExitStack() as stack:
        yield connected


@pytest.fixture(params=["open", pytest.param("connect", marks=pytest.mark.slow)])
def either(request):
    is_local = request.param == "open"
    return request.getfixturevalue("local") if is_local else request.getfixturevalue("connect")()
