"""Declaring a kind of object, and the reader of its manifests."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, get_type_hints

from attrs import NOTHING, fields, fields_dict

from dovetail.controllers.objects.kinds import ApiKind, R
from dovetail.controllers.objects.labels import Labels
from dovetail.controllers.objects.registry import Declaration
from dovetail.controllers.objects.resources import Resources
from dovetail.explorer.runtime.kinds import Resource
from dovetail.model._guards import call, refuse
from dovetail.reports.json_layout import camel_case
from dovetail.scenarios.manifests.kinds import ManifestKind
from dovetail.scenarios.manifests.readers import OpenManifest, Reader
from dovetail.scenarios.manifests.selectors import read_labels
from dovetail.scenarios.reading.fields import LARGEST_INT32, Field

Read = Callable[[OpenManifest], Any]

_SCALARS: dict[Any, Callable[[Field], Any]] = {
    str: Field.text,
    bool: Field.flag,
    int: lambda field: field.integer(0, least=-LARGEST_INT32),
}
_FIELD_READERS: dict[Any, Callable[[Field], Any]] = {
    **_SCALARS,
    **{kind | None: read for kind, read in _SCALARS.items()},
    tuple[str, ...]: lambda field: tuple(each.text() for each in field.items()),
    frozenset[str]: lambda field: frozenset(each.text() for each in field.items()),
    Labels: read_labels,
    Resources: Field.resources,
}


class _CustomKind(ApiKind[R]):
    reader: Reader

    def members(self) -> Iterable[Declaration]:
        return (self, *self.reader.members())


def kind(
    row: type[R], api_version: str, *, status: Iterable[str] = (), read: Read | None = None, **options: Any
) -> ApiKind[R]:
    """Declare a kind, named as its class is. The `options` are those of `reader`.

    Each field is read from the key of `spec` that has its name in camelCase, unless `read` makes the object. Those in
    `status` are the controllers' to write: they start at their defaults, and applying a manifest leaves them alone.
    """
    if not (
        isinstance(row, type)
        and issubclass(row, Resource)
        and "__attrs_attrs__" in vars(row)
        and issubclass(row, Hashable)
    ):
        raise TypeError("a kind's class must extend Resource, and have the decorator `@attrs.frozen`")
    declared = _CustomKind(row.__name__, row, status=status)
    own = fields_dict(row)
    if unfit := [name for name in declared.status if name not in own or own[name].default is NOTHING]:
        raise TypeError(f"`status` names {unfit[0]!r}, which is not a field with a default")
    if read is None:
        hints, others = get_type_hints(row), {*fields_dict(Resource), *declared.status}
        spec = {camel_case(each.name): each for each in fields(row) if each.name not in others}
        if unreadable := [each.name for each in spec.values() if hints[each.name] not in _FIELD_READERS]:
            raise TypeError(f"the type of {unreadable[0]!r} cannot be read from a manifest; pass `read=`")
        options = {"replicas": "spec.replicas" if "replicas" in spec else None, "kept": frozenset(spec), **options}
        read = partial(_read_spec, declared, spec, hints)
    declared.reader = reader(api_version, row.__name__, read, **options)
    return declared


def reader(
    api_version: str,
    name: str,
    read: Read,
    *,
    namespaced: bool = True,
    short_names: tuple[str, ...] = (),
    replicas: str | None = None,
    implied: tuple[str, ...] = (),
    kept: frozenset[str] = frozenset(),
) -> Reader:
    """Declare a kind of manifest. `read` returns the object that one becomes, or several. See `ManifestKind`."""
    group, _, version = api_version.rpartition("/")

    def objects(manifest: OpenManifest) -> list[Resource]:
        if isinstance(read, partial):
            return [read(manifest)]
        made = [each for each, _ in call(read, manifest)]
        stored = {each.row for each in manifest.top.report.registry.all(ApiKind)}
        if not stored.issuperset(map(type, made)):
            refuse(read, "must give objects of declared kinds")
        return made

    return Reader((ManifestKind(name, group, (version,), short_names, namespaced, replicas, implied, kept),), objects)


def _read_spec(declared: ApiKind[R], spec: dict[str, Any], hints: dict[str, Any], manifest: OpenManifest) -> R:
    written, values = manifest["spec"], {}
    for entry in written.entries():
        if entry.name not in spec:
            entry.unmodelled(f"the plug-in's {declared} has no such field")
    for key, attribute in spec.items():
        if attribute.default is NOTHING:
            written.required()[key].required()
        if attribute.default is NOTHING or written[key].given:
            values[attribute.alias] = _FIELD_READERS[hints[attribute.name]](written[key])
    for name in declared.status:
        if (field := manifest["status"][camel_case(name)]).given:
            field.unmodelled("a status is not read, so it starts at the plug-in's default")
    return declared.row(manifest.name, **values)
