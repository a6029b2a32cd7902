"""Say which actions would succeed for a caller now, so that no view offers one that must fail."""

from dataclasses import dataclass

from freshdex.catalog.admin.visibility import sees_all_of
from freshdex.catalog.pages import selections
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import REMOVED, StoredSource
from freshdex.lifecycle import transitions
from freshdex.operations.admin import actions
from freshdex.operations.ingest import proposal_edits, proposals
from freshdex.reasons import Reason
from freshdex.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Abilities:
    """Each method reads the catalog only when a template asks. The actions enforce the rules."""

    runtime: Runtime

    def check(self, name: str, reason: str | None = None) -> bool:
        source = self._approved(name)
        return bool(source and not source.paused and reason not in transitions.FINAL)

    def retry(self, name: str | None = None, reason: Reason | None = None) -> bool:
        if not self.runtime.access.may_act:
            return False
        with self.runtime.catalog.read() as tx:
            active = [s.id for s in actions.active_sources(tx) if name in (None, s.spec.name)]
            return selections.any_to_retry(tx, active, reason)

    def manage(self, name: str) -> bool:
        """Whether the caller may pause, resume or release in a source."""
        return self._approved(name) is not None

    def roll_back(self, name: str) -> bool:
        source = self._approved(name)
        with self.runtime.catalog.read() as tx:
            return source is not None and sees_all_of(tx, source)

    def add(self) -> bool:
        return self.is_unlimited_admin and not proposals.why_off(self.runtime.settings)

    def edit(self, name: str) -> bool:
        source = self._approved(name) if self.add() else None
        with self.runtime.catalog.read() as tx:
            return source is not None and proposal_edits.is_editable(tx, source)

    @property
    def how_to_add(self) -> str | None:
        """What would let this caller add sources here, if it is only a setting."""
        return proposals.why_off(self.runtime.settings) if self.is_unlimited_admin else None

    @property
    def is_unlimited_admin(self) -> bool:
        return self.runtime.access.may_act and not self.runtime.access.limited

    def _approved(self, name: str) -> StoredSource | None:
        if not self.runtime.access.may_act:
            return None
        with self.runtime.catalog.read() as tx:
            source = sources.by_name(tx, name)
        return source if source and source.paused != REMOVED else None
