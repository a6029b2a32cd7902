"""The inspector: pages with no script, which show what the operations return."""

from fastapi import APIRouter

from freshdex.web.inspector import (
    actions,
    confirmations,
    gaps,
    overview,
    page,
    reference,
    search,
    sources,
)

router = APIRouter()
for part in (overview, search, gaps, page, actions, confirmations, sources, reference):
    router.include_router(part.router)
