"""A small valid scenario, which each test changes in one way."""

from pathlib import Path
from textwrap import dedent

import pytest
import yaml

from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.loader import load
from tests.support import read_manifests

HEADER = "apiVersion: dovetail/v1\nkind: Scenario\n"
TYPES = "instanceTypes: [{name: medium, cpu: 4, memory: 16Gi, price: 0.2}]\n"


class Documents:
    """Builders of manifests. Each takes more fields as YAML, and gives text."""

    @staticmethod
    def of(api_version, kind, name, rest="", **fields):
        document = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields, **_data(rest)}
        return yaml.safe_dump(document, sort_keys=False)

    def pool(self, spec="", template="", name="default"):
        reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
        node = {"nodeClassRef": reference, "requirements": [], **_data(template)}
        return self.of("karpenter.sh/v1", "NodePool", name, spec={"template": {"spec": node}, **_data(spec)})

    def pod(self, spec="", metadata="", name="db"):
        return self.of("v1", "Pod", name, **self.template(spec, f"name: {name}\n{metadata}"))

    def owner(self, kind="Deployment", spec="", pod="", name="web", metadata=""):
        template = self.template(pod, f"labels: {{app: {name}}}")
        fields = {"selector": {"matchLabels": {"app": name}}, "template": template, **_data(spec)}
        return self.of("apps/v1", kind, name, metadata={"name": name, **_data(metadata)}, spec=fields)

    @staticmethod
    def template(spec="", metadata=""):
        containers = [{"name": "app", "resources": {"requests": {"cpu": 1}}}]
        return {"metadata": _data(metadata), "spec": {"containers": containers, **_data(spec)}}


def _data(text):
    return yaml.safe_load(dedent(text)) or {}


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, *documents):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n---\n".join(map(dedent, documents)), encoding="utf-8")
        return file

    def scenario(self, keys="", *documents):
        """With no documents, the cluster is the pool `default`, the Deployment `web` of two, and the pod `db`."""
        make = Documents()
        documents = documents or (make.pool(), make.owner(spec="replicas: 2"), make.pod())
        return self.write("case.yaml", HEADER + dedent(keys) + "\n" + TYPES * ("instanceTypes" not in keys), *documents)

    def load(self, keys="", *documents, **options):
        return load(self.scenario(keys, *documents), **options)

    def read(self, *documents):
        return read_manifests([self.write("manifests.yaml", *documents)])

    def problems(self, keys="", *documents, **options):
        with pytest.raises(BadInput) as caught:
            self.load(keys, *documents, **options)
        return caught.value.problems

    def refusal(self, keys="", *documents, **options):
        """The one problem of a scenario, with its help, followed by the text of the line that it points to."""
        (problem,) = self.problems(keys, *documents, **options)
        written = Path(problem.file).read_text().split("\n")[problem.line - 1].strip() if problem.line else ""
        return f"{problem.message} | {problem.help} | {written}"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="session")
def make():
    return Documents()
