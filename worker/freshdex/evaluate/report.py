"""One HTML file that needs nothing else: no script, font, image or network."""

import json
import re
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from freshdex.evaluate import plots, tables
from freshdex.evaluate.result import Comparison

MOST_LISTED = 60  # misses or answers under one candidate; `--json` has them all


def render_report(comparison: Comparison) -> str:
    environment = Environment(
        loader=PackageLoader("freshdex.evaluate"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"toml": _toml, "count": "{:,}".format, "short": _short}
    environment.tests["web_address"] = re.compile(r"https?://", re.IGNORECASE).match
    environment.globals |= {"tables": tables, "plots": plots, "most_listed": MOST_LISTED}
    return environment.get_template("report.html").render(comparison=comparison, run=comparison.run)


def _toml(settings: Mapping[str, Any]) -> str:
    return "\n".join(["[chunk]", *(f"{k} = {json.dumps(v)}" for k, v in settings.items())])


def _short(number: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:g}"
