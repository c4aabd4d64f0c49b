"""Scenario files and Kubernetes manifests, turned into the model's objects.

There are three ways in. `finding` says which files are scenarios, `loader` reads one into a `loaded.Loaded`, and
`audit` makes up scenarios for plain manifests. Each raises `errors.BadInput`. Below them, each layer uses only those
listed after it:

- `sections`: the keys of a Scenario document.
- `catalog`, `invariants`: the instance types of AWS, and expressions in CEL.
- `manifests`: Kubernetes documents. It knows nothing of scenarios.
- `reading`: YAML with line numbers, and fields that report what is wrong with them.

`portable` writes a scenario as the one text that a report carries, and reads that back. `bundled` holds the scenarios
that ship.
"""
