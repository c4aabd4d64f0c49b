import csv
import io
import re
from pathlib import Path

import pytest
import yaml

from dovetail.scenarios.errors import BadInput
from tests.support import read_manifests

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"


def corpus_rows():
    if not CORPUS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason="no corpus beside this checkout"))]
    with (CORPUS / "SOURCES.tsv").open(encoding="utf-8") as index:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(index, delimiter="\t")]


@pytest.mark.parametrize("row", corpus_rows())
def test_a_published_file_is_read_or_refused_at_its_line(row):
    path = CORPUS / row["file"]
    if row["expect"] == "reads":
        read = read_manifests([path])
        assert read.objects or {each.kind.name for each in read.documents} == {"PriorityClass"}
    else:
        with pytest.raises(BadInput) as caught:
            read_manifests([path])
        assert [each.line for each in caught.value.problems] == [int(re.match(r"line (\d+)", row["note"])[1])]


def test_a_dump_counts_each_pod_once_and_skips_unrelated_kinds(folder, make):
    def owned_by(kind):
        return f"ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: web}}]"

    items = [
        make.owner(),
        make.owner("ReplicaSet", metadata=owned_by("Deployment")),
        make.pod("nodeName: a", owned_by("ReplicaSet")),
        make.of("v1", "Service", "web"),
    ]
    read = folder.read(yaml.safe_dump({"apiVersion": "v1", "items": list(map(yaml.safe_load, items)), "kind": "List"}))
    assert [each.name for each in read.objects] == ["Deployment/web"]
    assert (read.skipped.total(), read.unmodelled) == (1, ())


def test_a_field_can_be_traced_to_its_line(folder, make):
    read = folder.read(make.pod(), make.pool("limits: {cpu: 20}"))
    origin = read.origin(read.objects[1])
    file, line = origin.locate("spec", "limits", "cpu")
    assert Path(file).read_text().split("\n")[line - 1].strip() == "cpu: 20"
    assert origin.locate("spec", "limits", "memory") == (file, line - 1)


def test_plain_manifests_may_hold_placeholders_and_name_classes_defined_elsewhere(folder, make):
    read = folder.read(
        make.pool("limits: {cpu: __CPU_LIMIT__}", name="pool-${AZ}"),
        make.pod("{priorityClassName: high, hostname: '${HOST}'}", "labels: {cluster: '${CLUSTER}'}"),
    )
    assert read.objects[0].limits == {}
    assert [each.field for each in read.unmodelled] == ["spec.limits.cpu", "spec.priorityClassName"]


def test_kinds_that_affect_scheduling_and_are_not_modelled_are_named(folder, make):
    read = folder.read(
        make.of("karpenter.sh/v1alpha1", "NodeOverlay", "cheap"),
        make.of("apps.example.com/v1", "CloneSet", "web", spec={"template": make.template()}),
    )
    assert [each.object for each in read.unmodelled] == ["NodeOverlay/cheap", "CloneSet/web"]


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ("{apiVersion: karpenter.sh/v1, kind: Nodepool}", "did you mean `NodePool`?"),
        ("{apiVersion: apps/v1, kind: Deploy}", "did you mean `Deployment`?"),
        ("{apiVersion: v1, kind: List, item: []}", "items is missing"),
        ("{apiVersion: karpenter.sh/v2, kind: NodePool}", "must be karpenter.sh/v1"),
        ("{apiVersion: karpeter.sh/v1, kind: NodePool}", "must be karpenter.sh/v1"),
        ("{apiVersion: extensions/v1beta1, kind: Deployment}", "must be apps/v1"),
        ("{apiversion: v1, kind: Pod}", "meant to be `apiVersion`"),
        ("{apiVersion: v1, kind: Pod, metadata: null, name: a}", "indent `name`"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: A/b}}", "lower-case letters"),
        ("just text", "not a Kubernetes object"),
        ("apiVersion: v1\nkind: Pod\napiVersion: v1\nkind: Service", "`---` between documents"),
    ],
)
def test_a_slip_in_the_header_is_not_taken_for_an_unrelated_kind(folder, document, said):
    with pytest.raises(BadInput, match=re.escape(said)):
        folder.read(document)


def test_all_files_are_read_before_any_problem_is_raised(folder, make):
    folder.write("a.yaml", make.pool("{weight: 0, limits: {cpu: abc}}"))
    folder.write("b.yaml", "apiVersion: v1\na: [")
    folder.write("deep/c.yml", make.pool())
    folder.write("values.yaml", "replicas: 3")
    folder.write(".hidden/d.yaml", "a: [")
    with pytest.raises(BadInput, match="NodePool/default is already defined at") as caught:
        read_manifests([folder.path])
    assert [Path(each.file).name for each in caught.value.problems] == ["a.yaml", "a.yaml", "b.yaml", "c.yml"]


def test_reading_stops_after_a_hundred_problems(folder, make):
    with pytest.raises(BadInput, match="stopped reading after 100") as caught:
        folder.read(*(make.pool("weight: 0", name=f"p{number}") for number in range(150)))
    assert len(caught.value.problems) == 101


def test_standard_input(make, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(make.pod().encode())))
    assert [each.name for each in read_manifests([Path("-")]).objects] == ["Pod/db"]
