"""The actions that show their plan first: release, roll back and forget.

One whose plan has changed by the time it is confirmed shows the new plan, and does nothing.
"""

from datetime import UTC, datetime
from functools import partial

from fastapi import APIRouter, Response

from freshdex.errors import Forbidden, UsageError
from freshdex.operations import plans
from freshdex.operations.admin import actions
from freshdex.operations.plans import PlanChanged
from freshdex.operations.read.explanation import explain
from freshdex.operations.read.held_changes import held_changes
from freshdex.operations.upkeep import forgetting, releasing, rollback
from freshdex.runtime import Runtime
from freshdex.web.context import Key, Name, Render, TheRuntime
from freshdex.web.inspector.forms import CHANGED, Text, form_router, to_result

_HELD_SHOWN = 10
_CHARACTERS_SHOWN = 4000

router, forms = APIRouter(), form_router()


@router.get("/source/held")
def held(
    runtime: TheRuntime, render: Render, name: Name, after: Key = 0, before: Key = 0, plan: str = ""
) -> Response:
    """Show a screenful of held changes. `plan` is that of the screenful that led here."""
    found = held_changes(runtime, name, _HELD_SHOWN, after=after, before=before)
    outdated = plan not in ("", found.plan.fingerprint)
    return render("held.html", name=name, held=found, outdated=outdated, most=_CHARACTERS_SHOWN)


def _held_again(runtime: Runtime, render: Render, name: str) -> Response:
    shown = {"held": held_changes(runtime, name, _HELD_SHOWN), "most": _CHARACTERS_SHOWN}
    return render("held.html", CHANGED, name=name, outdated=True, **shown)


@router.get("/ask/release")
def ask_release(
    runtime: TheRuntime,
    render: Render,
    source: Name,
    plan: str = "",
    url: str = "",
    whole: bool = False,
) -> Response:
    """Ask about a release. `plan` is that of the view in which the texts were read."""
    runtime.access.require_actor()
    if not plan:
        return held(runtime, render, source)
    try:
        planned = plans.preview(runtime, partial(releasing.plan, name=source, url=url), plan)
    except PlanChanged:
        return _held_again(runtime, render, source)
    return render("ask_release.html", source=source, url=url, plan=planned, whole=whole)


@forms.post("/release")
def release(
    runtime: TheRuntime,
    render: Render,
    source: Text,
    url: Text = "",
    plan: Text = "",
    once: Text = "",
) -> Response:
    try:
        return to_result(actions.release(runtime, once, plan, source, url or None))
    except PlanChanged:
        return _held_again(runtime, render, source)


@router.get("/ask/rollback")
def ask_rollback(
    runtime: TheRuntime, render: Render, source: Name, to: Name = "", whole: bool = False
) -> Response:
    return _rollback_page(runtime, partial(render, whole=whole), source, to, 200)


def _rollback_page(runtime: Runtime, render: Render, source: str, to: str, status: int) -> Response:
    runtime.access.require_actor()
    form = partial(render, "ask_rollback.html", source=source, typed=to)
    try:
        then = rollback.past_moment(runtime, to)
        planned = plans.preview(runtime, partial(rollback.plan, name=source, then=then))
    except (UsageError, Forbidden) as error:
        return form(403 if isinstance(error, Forbidden) else 400, fault=str(error), plan=None)
    # An age would mean another time by when it is agreed to.
    exact = datetime.fromtimestamp(then, UTC).isoformat()
    return form(status, plan=planned, to=exact, outdated=status == CHANGED)


@forms.post("/rollback")
def roll_back(
    runtime: TheRuntime, render: Render, source: Text, to: Text, plan: Text = "", once: Text = ""
) -> Response:
    try:
        return to_result(actions.roll_back(runtime, once, plan, source, to))
    except PlanChanged:
        return _rollback_page(runtime, render, source, to, CHANGED)


@router.get("/ask/forget")
def ask_forget(runtime: TheRuntime, render: Render, url: str, whole: bool = False) -> Response:
    return _forget_page(runtime, partial(render, whole=whole), url, 200)


def _forget_page(runtime: Runtime, render: Render, url: str, status: int) -> Response:
    runtime.access.require_actor()
    planned = plans.preview(runtime, partial(forgetting.plan_for_page, url=url))
    shown = {"plan": planned, "page_info": explain(runtime, url), "outdated": status == CHANGED}
    return render("ask_forget.html", status, **shown)


@forms.post("/forget")
def forget(
    runtime: TheRuntime, render: Render, url: Text, plan: Text = "", once: Text = ""
) -> Response:
    try:
        return to_result(actions.forget(runtime, once, plan, url))
    except PlanChanged:
        return _forget_page(runtime, render, url, CHANGED)


router.include_router(forms)
