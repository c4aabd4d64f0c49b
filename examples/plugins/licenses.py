"""An operator that has nothing to do with Karpenter. It grants the seats of a software license."""

from attrs import frozen

from dovetail import model
from dovetail.model import Because, do, patch

record_holders = model.behavior("recordHolders", "The operator first takes the seat on the License, under a lock.")
operator = model.Manager("licensor")


@frozen
class License(model.Resource):
    seats: int
    holders: frozenset[str] = frozenset()


@frozen
class Seat(model.Resource):
    license: str
    granted: bool = False


LICENSES = model.kind(License, "example.com/v1", status=["holders"])
SEATS = model.kind(Seat, "example.com/v1", status=["granted"])


def granted(view, license):
    return sum(seat.granted for seat in view.where(SEATS, "license", license.name).values())


@operator.controller(SEATS, watches=[LICENSES], writes={SEATS: ["granted"], LICENSES: ["holders"]})
def reconcile(view, seat):
    license = view[LICENSES].get(seat.license)
    if seat.granted or license is None:
        return
    grant = patch(SEATS, seat.name, granted=True)
    if record_holders(view):
        if len(holders := license.holders | {seat.name}) <= license.seats:
            yield do(patch(LICENSES, license.name, lock=view.version(LICENSES, license.name), holders=holders), grant)
    elif (taken := granted(view, license)) < license.seats:
        yield do(grant, facts=[Because(f"{taken} of {license.seats} seats are taken")])


@model.always("seats-within-license", each=LICENSES)
def within_license(truth, license):
    """No license has more seats granted than it allows."""
    return granted(truth, license) <= license.seats


@model.eventually("free-seats-are-granted", each=SEATS)
def free_seats_are_granted(truth, seat):
    """A seat is granted, unless its license is full."""
    license = truth[LICENSES].get(seat.license)
    return seat.granted or license is None or granted(truth, license) >= license.seats
