"""Decide which files of Hugo's content tree are published."""

from collections.abc import Iterator

from freshdex.attributes import Attributes
from freshdex.clean.metadata import primary_language
from freshdex.generators.data import flag, mapping, sequence, string
from freshdex.generators.hugo.addresses import address_of, date_of
from freshdex.generators.hugo.content import MEDIA_TYPES, Content, Node, key_of
from freshdex.generators.project import Project
from freshdex.generators.site import Page


def pages_of(project: Project, content: Content) -> Iterator[Page]:
    """Yield a page for each file, and give each published node its address."""
    for node in content.nodes.values():
        why = _why_unbuilt(project, content, node) or _why_unrendered(content, node)
        address = address_of(content, node)
        node.address = None if why else address
        media_type = MEDIA_TYPES.get(string(node.fields.get("markup")), MEDIA_TYPES[node.suffix])
        yield Page(node.path, address, _attributes(content, node), why, media_type)
    for node in content.resources:
        yield _resource(project, content, node)
    for node, why in content.left_out:
        yield Page(node.path, None, unpublished=why)


def _attributes(content: Content, node: Node) -> Attributes:
    settings = content.settings
    is_stated = settings.get("languages") or settings.get("defaultcontentlanguage")
    tags = (settings.get("locale"), settings.get("languagecode"), is_stated and content.language)
    language = next(filter(None, (primary_language(string(tag)) for tag in tags)), None)
    return Attributes(
        title=string(node.fields.get("title")) or None,
        language=None if node.is_borrowed else language,
        labels={"version": content.version} if content.version else {},
        other_version=content.version != content.config.versions[0],
    )


def _why_unbuilt(project: Project, content: Content, node: Node) -> str | None:
    """Return why a build does not load a page at all, nor its resources."""
    settings, fields = content.settings, node.fields
    if not flag(settings.get("builddrafts")):
        if _is_true(fields.get("draft")):
            is_own = "draft" in map(str.lower, project.document(node.path).fields)
            return f"{'its front matter' if is_own else 'a cascade'} says `draft: true`"
        if "draft" not in fields and not flag(fields.get("published"), default=True):
            return "its front matter says `published: false`"
    start, end = (date_of(content, node, name) for name in ("publishdate", "expirydate"))
    if start and not flag(settings.get("buildfuture")) and not project.has_passed(start):
        return f"it is to be published on {start.date()}"
    if end and end.year > 1 and not flag(settings.get("buildexpired")) and project.has_passed(end):
        return f"it expired on {end.date()}"
    return None


def _is_true(value: object) -> bool:
    return flag(value) or string(value).lower() in ("1", "t")


def _why_unrendered(content: Content, node: Node) -> str | None:
    render = string(_build_options(node).get("render"), "always").lower()
    if _is_true(node.fields.get("headless")):
        return "its front matter says `headless: true`"
    if render in ("never", "link", "false"):
        return f"its build options say `render: {render}`"
    outputs = [string(each).lower() for each in sequence(node.fields.get("outputs"))]
    if outputs and "html" not in outputs:
        return "its `outputs` have no HTML"
    if node.kind in (
        string(kind).lower() for kind in sequence(content.settings.get("disablekinds"))
    ):
        return f"the config's `disableKinds` has `{node.kind}`"
    return None


def _build_options(node: Node) -> dict[str, object]:
    return mapping(node.fields.get("build") or node.fields.get("_build"))


def _resource(project: Project, content: Content, node: Node) -> Page:
    """Return the page of a file that lies in a bundle, such as a PDF. It goes where that does."""
    if node.suffix in MEDIA_TYPES:
        return Page(
            node.path,
            None,
            unpublished="it is no page: an `index` file makes its folder a leaf bundle",
        )
    place = f"{node.folder}{node.path.rpartition('/')[2]}"
    bundles = (each for each in content.above(node.folder[:-1]) if each.folder == f"{each.place}/")
    owner = next(bundles, None) or content.nodes.get("") or Node("", "", "_index", "md")
    why = _why_unbuilt(project, content, owner)
    if node.leaf not in (None, owner.folder):
        why = "that is in another language"
    if not flag(_build_options(owner).get("publishresources"), default=True):
        why = "its build options say `publishResources: false`"
    folder = address_of(content, owner).removesuffix(".html").removesuffix("/")
    inner = place[len(key_of(owner.folder)) :]
    address = f"{folder}/{inner}".lstrip("/")
    return Page(
        node.path, address, unpublished=why and f"it belongs to a page, and {why}", media_type=None
    )
