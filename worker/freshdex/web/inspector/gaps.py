"""The inspector's view of what readers asked and did not find."""

import json

from fastapi import APIRouter, Response

from freshdex.errors import UsageError
from freshdex.operations.status.gaps import as_questions, gaps
from freshdex.web.context import Render, TheRuntime

router = APIRouter()


@router.get("/gaps")
def listing(runtime: TheRuntime, render: Render, since: str = "") -> Response:
    try:
        return render("gaps.html", found=gaps(runtime, since or None), since=since, fault="")
    except UsageError as error:
        return render("gaps.html", 400, found=None, since=since, fault=str(error))


@router.get("/gaps.jsonl")
def download(runtime: TheRuntime, since: str = "") -> Response:
    questions = as_questions(gaps(runtime, since or None).gaps)
    return Response(
        "".join(json.dumps(question) + "\n" for question in questions),
        media_type="application/jsonl",
        headers={"Content-Disposition": 'attachment; filename="gaps.jsonl"'},
    )
