"""A small manual on a loopback site, and the ways in which a site has a bad hour."""

import random
import uuid

from tests.support.site import Reply, article, redirect

_WORDS = [
    "anchor",
    "ballast",
    "berth",
    "bollard",
    "bow",
    "buoy",
    "cargo",
    "channel",
    "chart",
    "compass",
    "current",
    "deck",
    "dock",
    "draught",
    "ferry",
    "fog",
    "gauge",
    "harbour",
    "helm",
    "hull",
    "jetty",
    "keel",
    "knot",
    "lantern",
    "lock",
    "mast",
    "mooring",
    "pier",
    "pilot",
    "quay",
    "reef",
    "rope",
    "rudder",
    "sail",
    "shoal",
    "signal",
    "sluice",
    "stern",
    "swell",
    "tide",
    "tug",
    "wake",
    "wharf",
    "winch",
]


def prose(seed, sentences=4):
    dice = random.Random(str(seed))
    return " ".join(
        "The {} and the {} lie by the {} {} near the {}.".format(*dice.sample(_WORDS, 5))
        for _ in range(sentences)
    )


def chapter(path, edition=0, *, more=(), links=()):
    """No two paths or editions share more than their heading."""
    title = " ".join(random.Random(path).sample(_WORDS, 3)).capitalize()
    return article(title, *(prose((path, edition, part)) for part in "ab"), *more, links=links)


def manual(site, size):
    """Put up a home page that links to the rest. Returns all the paths, its own first."""
    paths = [f"/{number}.html" for number in range(1, size)]
    site.pages |= {"/": chapter("/", links=paths)} | {path: chapter(path) for path in paths}
    return ["/", *paths]


def _to_home(status):
    return lambda visit, good: good if visit.path == "/" else redirect("/", status)


def _notice(visit, good):
    return article(
        "Chwilowa przerwa",
        f"Porządkujemy regały, więc {visit.path} wróci po południu. Zgłoszenie {uuid.uuid4()}.",
    )


def _unspaced_notice(visit, good):
    return article("お知らせ", f"ただいま棚を整理しております。{visit.path}は午後に戻ります。")


def _check_in_template(visit, good):
    """Its title, menu and heading stay, and no list of block pages has its words."""
    top = good.partition("</h1>")[0]
    return f"{top}</h1><p>Drag the heron onto the pond to carry on reading.</p></main></body>"


def _block_page(visit, good):
    return Reply(article("Hold on", "Come back later."), headers={"X-Robots-Tag": "noindex"})


def _trace(visit, good):
    return article("Oh dear", prose(uuid.uuid4()))


ACCIDENTS = {
    "302 to the home page": _to_home(302),
    "301 to the home page": _to_home(301),
    "one notice": _notice,
    "one notice in Japanese": _unspaced_notice,
    "a bot check in the template": _check_in_template,
    "nothing but the heading": lambda visit, good: good.partition("</h1>")[0] + "</h1></main>",
    "a block page with noindex": _block_page,
    "404": lambda visit, good: Reply(status=404),
    "410": lambda visit, good: Reply(status=410),
    "another text at every request": _trace,
}


def befall(site, accident, paths=None):
    """Returns the pages as they were."""
    good = dict(site.pages)
    site.pages |= {
        path: lambda visit: ACCIDENTS[accident](visit, good[visit.path]) for path in paths or good
    }
    return good
