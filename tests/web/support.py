"""The real server on loopback, in a thread, and ways to read what it answers."""

import threading
from contextlib import contextmanager

import httpx
import lxml.html
from prometheus_client.parser import text_string_to_metric_families

from freshdex.web import authentication, server
from freshdex_producers.owner import token_file
from tests.support.product import eventually

TOKEN = "correct-horse-battery"
FERRY = "The ferry leaves the north pier at seven. Tickets are sold on board, for cash only."
LATER_FERRY = FERRY.replace("seven", "nine")
OVEN = "Heat the oven well before the loaf goes in. Steam gives bread its crust."


@contextmanager
def serving(freshdex, port=0, **env):
    """Yields an HTTP client that points at it, with the link to `sign_in` by if there is one.

    Where no token is set or made, the client sends the owner's.
    """
    with freshdex.runtime(**env) as runtime:
        listener = server.listen("127.0.0.1", port, runtime)
        tokens, url = server.tokens_for(runtime, listener), server.url_of(listener)
        uvicorn = server.build(runtime, tokens)
        thread = threading.Thread(target=uvicorn.run, args=([listener],), daemon=True)
        with (
            authentication.token_in_file(tokens, listener),
            httpx.Client(base_url=url, headers=as_owner(url), timeout=120, trust_env=False) as http,
        ):
            thread.start()
            try:
                http.sign_in = authentication.sign_in_link(tokens, url)
                yield http
            finally:
                uvicorn.should_exit = True
                thread.join()


def as_owner(url):
    """The header by which the owner's programs get in, if the server has left a token for them."""
    file = token_file("127.0.0.1", httpx.URL(url).port)
    return {"Authorization": f"Bearer {file.read_text()}"} if file.exists() else {}


def address_in_log(freshdex):
    """Where a spawned `freshdex serve` says that it listens."""
    log = freshdex.folder / "serve.log"
    eventually(lambda: "/docs" in log.read_text())
    return next(word for word in log.read_text().split() if word.startswith("http://"))


def act(http, deed, status=303, **fields):
    """Send a form as a browser does from the inspector's own page."""
    origin = {"Origin": str(http.base_url).rstrip("/")}
    response = http.post(f"/act/{deed}", data=fields, headers=origin)
    assert response.status_code == status, response.text
    return response


def form_of(button):
    """Return the method, the address and the fields that pressing a button sends."""
    (form,) = button.iterancestors("form")
    address = button.get("formaction") or form.get("action")
    return form.method, address, form.form_values()


def press(http, tree, words, status=303):
    """Press the button of a page that has these words."""
    (button,) = tree.xpath("//button[normalize-space() = $words]", words=words)
    _, address, fields = form_of(button)
    return act(http, address.removeprefix("/act/"), status, **dict(fields))


def view(http, path, status=200, **params):
    response = http.get(path, params=params or None, headers={"Accept": "text/html"})
    assert response.status_code == status, response.text
    return lxml.html.fromstring(response.text)


def texts(tree, xpath):
    return [" ".join(element.text_content().split()) for element in tree.xpath(xpath)]


def scrape(http):
    """Each sample's value, by its name less `freshdex_` and the values of its labels."""
    response = http.get("/metrics")
    assert response.status_code == 200, response.text
    return {
        (sample.name.removeprefix("freshdex_"), *filter(None, labels)): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
        for labels in [[value for _, value in sorted(sample.labels.items(), reverse=True)]]
    }


def markup(place):
    return f'"><img id={place} src=x><script>document.title="{place}"</script>'
