import pytest

from dovetail.scenarios.loader import Overrides, load_text

INVARIANT = "invariants: [{name: few, expression: 'size(nodes) < 9'}]\n"
FAULT_AND_NO_TOTAL = "bounds: {total: 0, faults: {restart: 1}}"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("events: [{stopFault: noCapacity}]", "ends no fault"),
        ("events: [{stopFault: noCapacity}, {startFault: noCapacity}]", "ends no fault"),
        ("events: [{startFault: noCapacity}, {stopFault: {noCapacity: {zone: a}}}]", "ends no fault"),
        ("events: [{startFault: noCapacity}, {stopFault: noCapacity}, {stopFault: noCapacity}]", "ends no fault"),
        ("events: [{stopFault: noCapacity}]\nbounds: {faults: {noCapacity: 1}}", "ends no fault"),
        ("events: [{clock: 2024-01-01T11:00}]", "goes back from 2024-01-01 12:00"),
        ("events: [{clock: 2024-01-03T00:00}, {clock: 2024-01-02T00:00}]", "goes back from 2024-01-03"),
        ("events: [{delete: Deployment/web}, {scale: {Deployment/web: 3}}]", "an earlier event deletes it"),
        (FAULT_AND_NO_TOTAL, "bounds.faults.restart can never happen"),
        ("bounds: {total: 0, faults: {writeError: {times: 2, verb: create}}}", "can never happen"),
        ("bounds: {total: 0, earlyTimers: 1}", "can never happen"),
        (INVARIANT + "check: [pods-scheduled]", "which `check` leaves out"),
    ],
)
def test_what_can_have_no_effect_is_refused(folder, keys, complaint):
    assert complaint in folder.refusal(keys)


def test_a_scenario_needs_an_object(folder):
    assert "nothing to check" in folder.refusal("", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")


def test_a_fault_that_always_strikes_is_outside_the_total_and_can_be_stopped(folder):
    keys = "bounds: {total: 0, faults: {noCapacity: {times: always, zone: a}}}\nevents: [{stopFault: noCapacity}]"
    assert len(folder.load(keys).scenario.events) == 1


def test_a_variant_may_switch_off_what_it_inherits_but_not_add_what_is_off(folder):
    keys = INVARIANT + "bounds: {faults: {restart: 1}}\nvariants: {v: {bounds: {total: 0}, check: [pods-scheduled]}}"
    assert folder.load(keys, variant="v").scenario.bounds.total == 0
    keys = "bounds: {total: 0}\nvariants: {v: {bounds: {faults: {restart: 1}}}}"
    assert "can never happen" in folder.refusal(keys, variant="v")


def test_the_input_of_a_saved_report_opens_all_the_same(folder):
    text = folder.scenario(FAULT_AND_NO_TOTAL).read_text()
    assert load_text(text, "saved", Overrides()).scenario.bounds.total == 0
