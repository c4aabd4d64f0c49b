"""`accept`: the fields that are not modelled, and that the user says cannot change the verdict."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve, frozen

from dovetail.reports.result import Ignored, Place
from dovetail.scenarios.manifests.documents import DEFAULT_NAMESPACE, Document, Identity
from dovetail.scenarios.reading.fields import Field, without_indices
from dovetail.scenarios.sections.cluster import matching


@frozen
class AcceptedField:
    field: str
    """A path, or any run of its steps: `volumeClaimTemplates`, `kubelet` or `spec.kubelet.maxPods`."""
    object: str
    """Empty for every object."""
    reason: str
    place: Place | None = None
    """None if it was given on the command line."""

    def covers(self, entry: Ignored) -> bool:
        return self.object in ("", entry.object) and f".{self.field}." in f".{without_indices(entry.field)}."


def read_accepted_field(item: Field) -> AcceptedField:
    item.only(("field", "object", "reason"))
    field = item["field"].required("name the field that is not modelled, as the report does").word()
    name, reason = read_object(item["object"]), read_reason(item["reason"])
    return AcceptedField(without_indices(field), name, reason, Place(*item.place))


def read_object(field: Field) -> str:
    if field.given and "/" not in field.word():
        field.must_be("a kind and a name, such as NodePool/default")
    return field.word()


def read_reason(field: Field) -> str:
    remedy = "say why it is acceptable, for whoever reads this next"
    if field.required(remedy).given and not field.word().strip():
        field.reject("is empty", remedy)
    return field.word()


def full_name(reference: str, documents: Mapping[Identity, Document]) -> str:
    """The name that reports give an object, if `reference` is a kubectl spelling of just one. Else `reference`."""
    found = matching(reference, documents)
    if len(found) > 1:
        found = [each for each in found if each.namespace == DEFAULT_NAMESPACE]
    return str(found[0]) if len(found) == 1 else reference


def with_full_names(accepted: Iterable[AcceptedField], documents: Mapping[Identity, Document]) -> list[AcceptedField]:
    return [evolve(each, object=full_name(each.object, documents)) for each in accepted]


def with_acceptances(
    unmodelled: Iterable[Ignored], accepted: Sequence[AcceptedField], documents: Mapping[Identity, Document]
) -> tuple[Ignored, ...]:
    """Each accepted entry gets its reason, and no longer withholds a verdict."""
    accepted = with_full_names(accepted, documents)
    reasons = ((entry, next((each.reason for each in accepted if each.covers(entry)), None)) for entry in unmodelled)
    return tuple(evolve(entry, accepted=reason, withholds=False) if reason else entry for entry, reason in reasons)
