"""A folder on one of rclone's remotes, such as a bucket or a shared drive."""

import re

from pydantic import ConfigDict, RootModel, field_validator

from freshdex_producers.urls import quote_path

_NAME = re.compile(r"[\w.+@][\w.+@ -]*(?<! )")


class Remote(RootModel[str]):
    """`REMOTE:PATH`, where REMOTE is a name in rclone's own config."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    @field_validator("root")
    @classmethod
    def _named_in_config(cls, written: str) -> str:
        name, colon, path = written.strip().partition(":")
        if (colon and not name) or "," in name:
            raise ValueError(
                "settings are stored, so they take no backend and no options: make a remote with "
                "`rclone config`, and write REMOTE:PATH"
            )
        if not (colon and _NAME.fullmatch(name) and path.isprintable()) or path.startswith("//"):
            raise ValueError("write REMOTE:PATH, with a name that `rclone listremotes` gives")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise ValueError("write the path from the top of the remote, with no `..`")
        return f"{name}:{'/' if path.startswith('/') else ''}{'/'.join(parts)}"

    @property
    def name(self) -> str:
        """The name of the folder, or at the top that of the remote."""
        remote, _, path = self.root.partition(":")
        return path.rpartition("/")[2] or remote

    @property
    def url(self) -> str:
        return quote_path(f"rclone://{self.root.replace(':', '/', 1).removesuffix('/')}")
