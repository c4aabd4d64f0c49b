import gc
import json
import pickle

import pytest
import yaml
from attrs import evolve

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loader import load
from dovetail.scenarios.reading import files, syntax
from dovetail.scenarios.reading.syntax import parse
from dovetail.scenarios.reading.units import SpellingError, parse_duration, parse_quantity


def data(text):
    return [tree.root.as_data() for tree in parse(text.encode(), "f")]


def problem_in(text):
    with pytest.raises(BadInput) as caught:
        parse(text.encode(), "f")
    return caught.value.problems[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("y", True),
        ("Off", False),
        ("'y'", "y"),
        ("1e3", 1000.0),
        ("0755", 493),
        ("0x1f", 31),
        ("089", 89.0),
        ("1_000", 1000),
        ("9:00", "9:00"),
        ("2024-01-01", "2024-01-01"),
        ("~", None),
        ("!!str 5", "5"),
        ("!!int '5'", 5),
        ("!!python/name:os.getcwd x", "x"),
    ],
)
def test_scalars_mean_what_they_mean_to_kubectl(written, meant):
    (value,) = data(f"key: {written}")[0].values()
    assert (value, type(value)) == (meant, type(meant))


def test_the_last_key_wins_and_so_does_a_later_merge():
    (document,) = data("base: &b {p: 1, q: 1}\nearly: {<<: *b, p: 2}\nlate: {p: 2, <<: *b}\nmany: {<<: [{p: 3}, *b]}")
    assert [document[key]["p"] for key in ("early", "late", "many")] == [2, 1, 3]
    assert data("a: 1\na: 2") == [{"a": 2}]


def test_empty_documents_are_dropped():
    assert data("---\n# nothing\n---\na: 1\n---\n") == [{"a": 1}]


@pytest.mark.parametrize("lead", ["{}", "Our cluster", "Cluster: prod", "Pulled: shop:1.5\nDigest: sha256:ab"])
def test_what_stands_above_the_first_document_is_dropped(lead):
    assert data(f"{lead}\n---\na: 1\n---\n{{}}") == [{"a": 1}]


@pytest.mark.parametrize("lead", ["karpenter: v1.9", "Error: no such chart", "Spec: {a: 1}"])
def test_data_or_an_error_is_no_title(lead):
    assert len(data(f"{lead}\n---\na: 1")) == 2


def test_json_that_is_not_yaml_is_read():
    assert data('{\n\t"a": "\\ud83d\\ude00 \\\\ud83d"\n}\n{"b": 1}') == [{"a": "\U0001f600 \\ud83d"}, {"b": 1}]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("---\n", "\ufeff---\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: "\n".join(json.dumps(each, indent="\t") for each in yaml.safe_load_all(text)).encode(),
    ],
    ids=["crlf", "bom", "joined boms", "powershell", "json"],
)
def test_how_a_file_was_saved_changes_nothing(folder, save):
    path = folder.scenario("description: naïve")
    clean = load(path)
    path.write_bytes(save(path.read_text(encoding="utf-8")))
    # The portable text keeps each value's quotes, and JSON quotes all text.
    assert evolve(load(path), portable="") == evolve(clean, portable="")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("a:\n\tb: 1", 2, "not tabs"),
        ("a: 1\nb: {{ .Values.b }}", 2, "helm template"),
        ("a: 1\n{{- if .Values.b }}\nb: 1", 2, "helm template"),
        ("```yaml\na: 1\n```", 1, "Markdown fence"),
        ("a:\xa01\nb: 2", 2, "no-break spaces"),
        ("a: [${type}]", 1, "envsubst"),
        ("a: 1\nb: \x1b", 2, "U+001B"),
        ("a: &a [*a]", 1, "no anchor"),
        ("a: {<<: 1}", 1, "takes a map"),
        ("[" * 200_000, 1, "nest"),
        ("- " * 200_000, 1, "nested more than 200"),
        ("a: &a " + "[" * 150 + "]" * 150 + "\nb: " + "[" * 150 + "*a" + "]" * 150, 2, "nested more than 200"),
        ("- &a0 x\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12)), 7, "aliases expand"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_text_that_is_refused(text, line, said):
    problem = problem_in(text)
    assert problem.line == line
    assert said in str(problem)
    assert gc.isenabled()


def test_a_file_may_be_only_so_large(folder, monkeypatch):
    monkeypatch.setattr(syntax, "MOST_VALUES", 5)
    assert "more than 5 values" in problem_in("[1, 2, 3, 4, 5, 6]").message
    monkeypatch.setattr(files, "MOST_BYTES", 10)
    assert "larger than" in folder.refusal()


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16-be", 1), ("utf-32", 1)])
def test_another_encoding_is_refused_with_its_line(encoding, line):
    with pytest.raises(BadInput, match=f"f:{line}: this is not UTF-8"):
        parse("a: 1\nb: é, c".encode(encoding), "f")


@pytest.mark.parametrize(
    ("text", "thousandths"),
    [
        ("500m", 500),
        ("1.5", 1500),
        (".1", 100),
        ("1k", 10**6),
        ("256M", 256 * 10**9),
        ("1.5Gi", 3 * 2**29 * 1000),
        ("1e3", 10**6),
        ("1E", 10**21),
        ("100u", 1),
        ("-1", -1000),
        ("1e999", (2**63 - 1) * 1000),
    ],
)
def test_quantities(text, thousandths):
    assert parse_quantity(text) == thousandths


@pytest.mark.parametrize(
    "text", ["", "abc", "1K", "16GB", "1 Gi", "1,5", "\u0663", "9" * 5000], ids=lambda text: text[:9]
)
def test_what_is_no_quantity(text):
    with pytest.raises(SpellingError):
        parse_quantity(text)


def test_durations():
    assert [parse_duration(text) for text in ("0s", "168h0m0s", "1.5h", "1ms")] == [0, 604800, 5400, 1]


def test_bad_input_survives_the_trip_to_another_process():
    error = BadInput([Problem("wrong", "f.yaml", 3, "mend it"), Problem("also wrong")])
    copy = pickle.loads(pickle.dumps(error))
    assert copy.problems == error.problems
    assert str(copy) == "f.yaml:3: wrong\n  help: mend it\nalso wrong"
