"""Read `mkdocs.yml`, with the files that it inherits from."""

from dataclasses import dataclass

from freshdex.generators.data import Fields, flag, mapping, merged, sequence, string
from freshdex.generators.project import Project
from freshdex.generators.site import ConfigError


@dataclass(frozen=True, slots=True)
class Config:
    values: Fields
    docs: str  # the documents' folder
    plugins: dict[str, Fields]  # the options of each, by name
    extensions: dict[str, Fields]


def read_config(project: Project) -> Config:
    values = _inherited(project, project.config, ())
    if "site_name" not in values:  # as when the file is caught half written
        raise ConfigError(
            f"{project.shown(project.config)} has no `site_name`, which MkDocs needs."
        )
    return Config(
        values,
        project.folder(string(values.get("docs_dir"), "docs")),
        _by_name(values.get("plugins")),
        _by_name(values.get("markdown_extensions")),
    )


def _inherited(project: Project, path: str, heirs: tuple[str, ...]) -> Fields:
    if path in heirs:
        raise ConfigError(f"{project.shown(path)} inherits from itself.")
    values = mapping(project.data(path))
    if not (parent := string(values.get("INHERIT"))):
        return values
    return merged(_inherited(project, project.beside(path, parent), (*heirs, path)), values)


def _by_name(listed: object) -> dict[str, Fields]:
    """Return the plugins or extensions that are enabled. They are given as a list or a table."""
    found = {}
    for item in sequence(listed):
        for name, options in (mapping(item) or {string(item): None}).items():
            if flag(mapping(options).get("enabled"), default=True):
                short = name.removeprefix("markdown.extensions.").removeprefix("material/")
                found[short] = mapping(options)
    return found
