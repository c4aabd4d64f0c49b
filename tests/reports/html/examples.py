"""Reports of real searches, and one in which every text is hostile."""

from functools import cache

import attrs

from dovetail.reports.comparison import Axis, ComparedRun, Comparison, ComparisonTable
from dovetail.reports.findings import Audit, Finding, Reduction, Severity, Undecided
from dovetail.reports.report import Report
from dovetail.reports.result import Ignored
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load
from tests.reports.samples import holding, report_of, run_of, violated
from tests.support import run

HOSTILE = "\"'><img src=x onerror=alert(1)></script></title><!--{{7*7}}\x1b[31m\x00\u202e\udcff"
AS_SHOWN = "\"'><img src=x onerror=alert(1)></script></title><!--{{7*7}}\\x1b[31m\\x00\\u202e\\udcff"
# The layout goes by these, and no user writes them.
_KEYWORDS = {"kind", "store", "role", "status", "source"}


@cache
def searched(name, variant=None):
    return run(load(bundled()[name], variant=variant))


def report_on(*names):
    return Report(runs=tuple(map(searched, names)))


def finding(**changes):
    values = {
        "property": "nodes-within-limit",
        "severity": Severity.ERROR,
        "object": "NodePool/default",
        "file": "pools.yaml",
        "line": 12,
        "field": "spec.limits.nodes",
        "message": "Pods that arrive together overrun the limit",
        "help": "limit cpu instead",
        "scenario": "node-limit-batch",
    }
    return Finding(**values | changes)


def audit_report():
    audit = Audit(
        karpenter="v1.9",
        findings=(finding(), finding(property="no-disruption", scenario=None, accepted="we know")),
        doubts=(
            Undecided(object="NodePool/gpu", file="gpu.yaml", line=3, message="No type matches", help="name some"),
        ),
        runs=(searched("launch-loop"), searched("node-limit-batch")),
        reductions=(Reduction(pool="NodePool/default", changes=("Deployment/web: 2 of 50 replicas",)),),
        skipped={"Service": 2},
        ignored=(Ignored(file="web.yaml", line=9, object="Deployment/web", field="volumes", message="not modelled"),),
    )
    return Report.of_audit(audit)


def comparison_by_variant():
    """Too wide for a phone, and only its last column holds."""
    labels = ("as-written", "another-variant", "a-third-variant", "the-last-variant")
    columns = tuple(ComparedRun(label=label, run=int(label == labels[-1])) for label in labels)
    comparison = Comparison(by=Axis.VARIANT, tables=(ComparisonTable(title="batch", columns=columns),))
    return report_of(run_of(violated()), run_of(holding("nodes-within-limit")), comparison=comparison)


def poisoned(value):
    """The same value, with hostile text at the end of every string."""
    if type(value) is str:
        return value + HOSTILE
    if isinstance(value, tuple):
        return tuple(map(poisoned, value))
    if isinstance(value, dict):
        return {poisoned(key): poisoned(item) for key, item in value.items()}
    if not attrs.has(type(value)):
        return value
    names = {each.name for each in attrs.fields(type(value))} - _KEYWORDS
    return attrs.evolve(value, **{name: poisoned(getattr(value, name)) for name in names})
