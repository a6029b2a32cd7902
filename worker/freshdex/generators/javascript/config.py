"""Read a config that is JavaScript, and keep count of the settings that only a run could tell."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from freshdex.clean.unread import unread
from freshdex.generators.javascript.evaluation import Evaluator
from freshdex.generators.javascript.expressions import Function
from freshdex.generators.javascript.values import UNKNOWN, as_text, member
from freshdex.generators.project import Project, as_folder
from freshdex.generators.site import ConfigError

ENVIRONMENT = "the environment"  # a doubt, as the name of a setting is

_T = TypeVar("_T", str, bool)


@dataclass(frozen=True, slots=True)
class Options:
    """An object of a config. A setting that is computed reads as its default, and is a doubt."""

    value: Any
    doubts: list[str] = field(default_factory=list)

    def raw(self, name: str) -> Any:
        return member(self.value, name) if self.value else None

    def part(self, name: str) -> "Options":
        """Return an object within this one, whose doubts count as this one's."""
        return Options(self.raw(name), self.doubts)

    def get(self, name: str, default: _T) -> _T:
        if isinstance(value := self.raw(name), type(default)):
            return value
        if value is UNKNOWN or isinstance(value, Function):
            self.doubts.append(name)
        return default

    def strings(self, name: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        """Return a list of strings. The default takes the place of any that are computed."""
        if (value := self.raw(name)) is None:
            return default
        texts = [as_text(each) for each in (value if isinstance(value, list) else [value])]
        known = tuple(each for each in texts if each is not UNKNOWN)
        if len(known) == len(texts):
            return known
        self.doubts.append(name)
        return known + default

    def folder(self, project: Project, name: str, default: str) -> str:
        """Return the folder that a setting names. Without it no page can be found."""
        if isinstance(self.value, dict) and self.value.get(name) is UNKNOWN:
            raise computed(project, f"`{name}`")
        path = self.get(name, default).replace("\\", "/")
        return as_folder(path) if path.startswith("/") else project.folder(path)


def read_configs(project: Project) -> tuple[Options, Options]:
    """Return a project's config as a build with no environment variables has it, and its opposite.

    In the opposite, each condition that cannot be decided went the other way. Whatever differs
    between the two depends on the environment.
    """
    project.config_text(project.config)  # raises if it cannot be read
    hidden = project.config[: project.config.find("/", len(project.root)) + 1]

    @cache
    def read(path: str) -> str | None:
        return project.text(path, hidden=bool(hidden) and path.startswith(hidden))

    plain, opposite = (_default_export(Evaluator(read, a), project.config) for a in (False, True))
    if not isinstance(plain, dict):
        raise computed(project, "what it exports")
    return Options(plain), Options(opposite)


def computed(project: Project, what: str) -> ConfigError:
    return ConfigError(
        f"{project.shown(project.config)} is never run, and {what} cannot be read from its text. "
        "Write that as a literal, ingest the built site, or give --generator none."
    )


def doubt_marks(doubts: tuple[str, ...]) -> str:
    """Return the paragraph that makes a page incomplete if its address is in doubt."""
    names = ", ".join(dict.fromkeys(doubts))
    return "\n\n" + unread(f"its address, which depends on {names}") if doubts else ""


def _default_export(evaluator: Evaluator, path: str) -> Any:
    config = member(evaluator.module(path), "default")
    return evaluator.call(config, UNKNOWN) if isinstance(config, Function) else config
