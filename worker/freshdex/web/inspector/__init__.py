"""The inspector: pages with no script, which show what the operations return."""

from fastapi import APIRouter

from freshdex.web.inspector import (
    acting,
    adding,
    listing,
    overview,
    page,
    reference,
    search,
    source,
)

router = APIRouter()
for part in (overview, search, listing, page, source, acting, adding, reference):
    router.include_router(part.router)
