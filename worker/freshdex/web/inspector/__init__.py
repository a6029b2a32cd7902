"""The inspector: read-only pages, rendered here, with no script."""

from fastapi import APIRouter

from freshdex.web.inspector import listing, overview, page, reference, search

router = APIRouter()
for part in (overview, search, listing, page, reference):
    router.include_router(part.router)
