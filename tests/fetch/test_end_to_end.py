"""Each method through the real command line. The vendors and the model are stand-ins."""

import json
import subprocess
import sys

import pytest

from tests.support.models import EmbeddingsStandIn
from tests.support.site import Reply, Site, article, redirect
from tests.support.vendors import KEY, Nstdata, Scrapeless

pytestmark = pytest.mark.slow

SHELL = """<!doctype html><html lang="en"><title>Plans</title><div id="app"></div>
<script type="module">
const plans = await (await fetch("/plans.json")).json();
const rows = plans.map(([name, price]) => `<tr><td>${name}<td>${price}`).join("");
app.innerHTML = `<main><h1>Plans</h1><p>Every plan is billed by the month.</p>
    <table><thead><tr><th>Plan<th>Price<tbody>${rows}</table></main>`;
</script>"""
PLANS = '[["Starter", "9 euros"], ["Team", "49 euros"]]'
GUIDE = article("Guide", "Descale the kettle once a month with citric acid.")


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.printed = ""

    def configure(self, url, **fetch):
        table = "".join(f"{key} = {value}\n" for key, value in _toml(fetch).items())
        (self.folder / "freshdex.toml").write_text(
            f'[[sources]]\nname = "docs"\nurls = ["{url}"]\n'
            f"[sources.fetch]\nrequests_per_second = 100\n{table}"
        )

    def run(self, *arguments):
        command = [sys.executable, "-c", "from freshdex.cli.main import run; run()", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=180)
        self.printed += done.stdout + done.stderr
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def ingest(self):
        return {name: count for name, count in self.json("ingest")["pages"].items() if count}

    def text(self):
        return "\n".join(json.loads(line)["document"] for line in self.run("export").splitlines())

    def holds(self, secret):
        """Whether it is in anything that was printed, or in any file that was written."""
        files = [path for path in self.folder.rglob("*") if path.is_file()]
        return secret in self.printed or any(secret.encode() in f.read_bytes() for f in files)


def _toml(values):
    return {key: json.dumps(value).replace('": ', '" = ') for key, value in values.items()}


@pytest.fixture
def freshdex(tmp_path, monkeypatch):
    with EmbeddingsStandIn() as model:
        monkeypatch.setenv("FRESHDEX_EMBED__URL", model.url)
        monkeypatch.setenv("FRESHDEX_LOG_LEVEL", "debug")
        yield Installation(tmp_path)


@pytest.fixture
def plans(site):
    site.pages = {"/plans": SHELL, "/plans.json": PLANS}
    return site.url("/plans")


@pytest.fixture(params=[Scrapeless, Nstdata])
def vendor(request, freshdex, site, monkeypatch):
    monkeypatch.setenv(request.param.key_variable, KEY)
    with request.param({site.url("/guide"): GUIDE}) as vendor:
        address = {f"{vendor.name}_url": vendor.origin}
        freshdex.configure(site.url("/guide"), method=vendor.name, **address)
        yield vendor


def test_a_drawn_table_is_rejected_under_plain_http_with_the_remedy(freshdex, plans):
    freshdex.configure(plans)
    assert freshdex.ingest() == {"rejected": 1}
    assert freshdex.json("explain", plans)["reason"] == "js_shell"
    assert "fetch.method" in freshdex.run("explain", plans)


@pytest.mark.parametrize("method", ["browser", "auto"])
def test_a_drawn_table_is_indexed_and_kept_true(freshdex, site, plans, method):
    freshdex.configure(plans, method=method)
    assert freshdex.ingest() == {"indexed": 1}
    assert "| Team | 49 euros |" in freshdex.text()

    site.visits.clear()
    site.pages["/plans.json"] = PLANS.replace("49", "59")  # the shell itself is unchanged
    assert freshdex.ingest() == {"indexed": 1}
    assert site.paths() == ["/plans", "/plans.json"]

    site.pages["/plans.json"] = Reply("busy", 503)
    freshdex.ingest()
    text = freshdex.text()
    assert "| Team | 59 euros |" in text and "49" not in text


def test_auto_does_not_render_an_ordinary_page(freshdex, site):
    site.pages["/guide"] = GUIDE
    freshdex.configure(site.url("/guide"), method="auto", chromium="/no/such/chromium")
    assert freshdex.ingest() == {"indexed": 1}


def test_a_script_cannot_lead_out_of_scope(freshdex, site):
    with Site({"/": GUIDE}) as other:
        away = other.url("/").replace("127.0.0.1", "localhost")
        site.pages["/"] = f'<script>location = "{away}"</script>'
        freshdex.configure(site.url("/"), method="browser")
        assert freshdex.ingest() == {"rejected": 1}
    assert freshdex.json("explain", site.url("/"))["reason"] == "redirect_out_of_scope"
    assert not other.visits


def test_a_secret_header_reaches_its_site_and_nothing_else(freshdex, site, monkeypatch):
    monkeypatch.setenv("DOCS_AUTH", "Bearer s3cret-value")
    site.pages = {"/": redirect("/guide", 302), "/guide": GUIDE}
    freshdex.configure(site.url("/"), headers_env={"Authorization": "DOCS_AUTH"})
    assert freshdex.ingest() == {"indexed": 1}
    assert site.visits[-1].headers["authorization"] == "Bearer s3cret-value"
    assert freshdex.holds("DOCS_AUTH") and not freshdex.holds("s3cret-value")


def test_a_bad_key_pauses_the_source_until_it_is_resumed(freshdex, vendor, monkeypatch):
    monkeypatch.setenv(vendor.key_variable, "wrong-key-0b3e")  # the stand-in quotes it back
    assert freshdex.ingest() == {"failed": 1}
    assert vendor.key_variable in freshdex.json("sources")["sources"][0]["paused"]
    freshdex.ingest()
    assert len(vendor.calls) == 1

    monkeypatch.setenv(vendor.key_variable, KEY)
    freshdex.run("sources", "resume", "docs")
    assert freshdex.ingest() == {"indexed": 1}
    assert not freshdex.holds("wrong-key-0b3e") and not freshdex.holds(KEY)


def test_a_vendors_error_retires_nothing(freshdex, vendor, site):
    assert freshdex.ingest() == {"indexed": 1}
    vendor.outage = Reply(json.dumps({"message": f"no route for {KEY}"}), 410)
    assert freshdex.ingest() == {"failed": 1}
    page = freshdex.json("explain", site.url("/guide"))
    assert (page["state"], page["reason"]) == ("indexed", "vendor_error")
    assert "citric acid" in freshdex.text()
    assert freshdex.holds("no route for [secret]") and not freshdex.holds(KEY)
    assert not site.paths()


def test_robots_txt_binds_a_vendor_too(freshdex, vendor, site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /guide"
    assert freshdex.ingest() == {"rejected": 1}
    assert not vendor.calls
