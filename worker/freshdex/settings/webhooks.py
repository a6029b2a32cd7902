"""Where changes are posted."""

from pydantic import field_validator

from freshdex.settings.section import Section
from freshdex.settings.servers import VariableName
from freshdex_producers.urls import normalize


class Webhook(Section):
    url: str
    """The receiver of the changes."""
    secret_env: VariableName
    """The name, in capitals, of the variable that holds the signing secret: `whsec_` and base64."""
    sources: tuple[str, ...] = ()
    """Only the changes of these. Unset, those of all."""
    allow_private: bool = False
    """Let the receiver's host name resolve to an address that is not public."""

    @field_validator("url")
    @classmethod
    def _well_formed(cls, url: str) -> str:
        return normalize(url, keep_tracking=True)

    @field_validator("sources", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names
