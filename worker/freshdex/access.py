"""A caller's access: the role that it has, and the sources and documents that it may see."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, ClassVar, Self

from freshdex.errors import Forbidden
from freshdex.groups import ALL_GROUPS, memberships
from freshdex.labels import Labels, labels_of_source


class TokenRole(StrEnum):
    """What a token may do. Each role includes the rights of those before it."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Access:
    """A caller's role, the sources and labels that limit what it sees, and the groups it is in.

    Nothing that takes an `Access` has a default for it, so a forgotten one is a type error.
    """

    role: TokenRole
    sources: Sequence[str]  # empty means no limit
    labels: Labels  # likewise
    groups: Sequence[str]  # empty means that it sees no document that names a group
    name: str  # recorded with each of the caller's actions

    is_token: ClassVar[bool] = True  # whether the caller came through `serve`

    @property
    def limited(self) -> bool:
        return self.limits_sources or not self.in_all_groups

    @property
    def limits_sources(self) -> bool:
        return bool(self.sources or self.labels)

    @property
    def in_all_groups(self) -> bool:
        return ALL_GROUPS in self.groups

    def as_member_of(self, groups: str | Iterable[str]) -> Self:
        """Return this access, in only those of its groups that are given. "" stands for none."""
        given = groups if isinstance(groups, Iterable) and not isinstance(groups, str) else [groups]
        names = memberships(name for name in given if name != "")
        if ALL_GROUPS in names:
            return self
        shared = names if self.in_all_groups else tuple(sorted({*names} & {*self.groups}))
        return replace(self, groups=shared)

    def sees(self, source: str, labels: Mapping[str, str]) -> bool:
        named = not self.sources or source in self.sources
        return named and all(labels.get(key) in values for key, values in self.labels.items())

    def sees_version(self, payload: Mapping[str, Any]) -> bool:
        """Return whether a version is visible, by the source and labels that it was made with."""
        return self.sees(payload.get("source", ""), labels_of_source(payload))

    def require(self, role: TokenRole) -> None:
        if list(TokenRole).index(self.role) < list(TokenRole).index(role):
            raise Forbidden(f"This takes a token with the role {role}, not {self.role}.")

    @property
    def may_act(self) -> bool:
        return self.role == TokenRole.ADMIN

    def require_actor(self) -> str:
        """Require the admin role, and return the name to record an action under."""
        self.require(TokenRole.ADMIN)
        return self.name

    def require_unlimited(self) -> None:
        if self.limited:
            raise Forbidden(
                "This covers all documents, so it takes a token with no limit by source or label, "
                "and with `--group '*'`."
            )


def token_access(
    role: TokenRole, sources: Sequence[str], labels: Labels, groups: Sequence[str], name: str
) -> Access:
    """Return a token's access. An admin's with no limit and no group is in all groups."""
    is_unlimited_admin = role == TokenRole.ADMIN and not (sources or labels or groups)
    return Access(role, sources, labels, (ALL_GROUPS,) if is_unlimited_admin else groups, name)


def unlimited_admin(name: str) -> Access:
    return token_access(TokenRole.ADMIN, (), {}, (), name)


class _Operator(Access):
    """The access of whoever opens the catalog directly. A token of the same name is not it."""

    is_token = False


OPERATOR: Access = _Operator(TokenRole.ADMIN, (), {}, (ALL_GROUPS,), "operator")
