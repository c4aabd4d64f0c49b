"""The Go program: its form, and the rules of its store."""

import os
import subprocess
from pathlib import Path

import pytest

from dovetail.confirm.build import ENVIRONMENT, FLAGS, SOURCES
from dovetail.confirm.protocol import Host, HostError

pytestmark = pytest.mark.xdist_group("go")


def test_it_is_formatted(go):
    root = subprocess.run([go, "env", "GOROOT"], capture_output=True, text=True, check=True).stdout.strip()
    assert subprocess.run([Path(root, "bin/gofmt"), "-d", SOURCES], capture_output=True, text=True).stdout == ""


def test_go_vet_passes_it(go, program):
    folder, environment = program("v1.11").parent, os.environ | ENVIRONMENT
    vetted = subprocess.run([go, "vet", *FLAGS, "."], cwd=folder, env=environment, capture_output=True, text=True)
    assert (vetted.returncode, vetted.stderr) == (0, "")


@pytest.fixture
def write(program):
    """Write the pod `a`, and give its metadata after each change. None means that it is gone."""
    with Host(program("v1.11")) as host:

        def send(verb, **rest):
            reply = host.send(write={"verb": verb, "apiVersion": "v1", "kind": "Pod", "key": "default/a", **rest})
            return [each["object"] and each["object"]["metadata"] for each in reply.get("changes", ())]

        yield send


def test_a_write_that_changes_nothing_makes_no_version_and_a_stale_one_conflicts(write):
    (first,) = write("create", body={})
    label = {"metadata": {"labels": {"a": "b"}}}
    assert write("patch", body=label)[0]["resourceVersion"] != first["resourceVersion"]
    assert write("patch", body=label) == []
    with pytest.raises(HostError, match="has been modified"):
        write("patch", body={"metadata": {"resourceVersion": first["resourceVersion"], "labels": None}})


def test_a_finalizer_keeps_an_object_until_it_is_removed(write):
    write("create", body={"metadata": {"finalizers": ["a/b"]}})
    assert "deletionTimestamp" in write("delete")[0]
    assert write("delete") == []
    with pytest.raises(HostError, match="no new finalizers"):
        write("patch", body={"metadata": {"finalizers": ["a/b", "a/c"]}})
    assert write("patch", body={"metadata": {"finalizers": None}}) == [None]


def test_a_bound_pod_has_a_grace_period_that_can_only_be_shortened(write):
    write("create", body={"spec": {"nodeName": "n"}})
    assert write("delete")[0]["deletionGracePeriodSeconds"] == 30
    assert write("delete", grace=60) == []
    assert write("delete", grace=5)[0]["deletionGracePeriodSeconds"] == 5
    assert write("delete", grace=0) == [None]


def test_a_host_that_dies_says_why(program):
    with Host(program("v1.11")) as host, pytest.raises(HostError, match="crashed: json: cannot unmarshal"):
        host.send(advance="soon")
