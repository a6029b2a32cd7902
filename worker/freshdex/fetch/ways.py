"""The ways to a page that need no browser. Importing this loads all that a request needs."""

from freshdex.fetch import nstdata, plain, scrapeless

WAYS = {"http": plain.get, "scrapeless": scrapeless.get, "nstdata": nstdata.get}
