"""Scenario files and Kubernetes manifests, turned into the model's objects.

`loader` and `finding` are the ways in. Below them, each layer uses only those listed after it:

- `sections`: the keys of a Scenario document.
- `catalog`, `invariants`: the instance types of AWS, and expressions in CEL.
- `manifests`: Kubernetes documents. It knows nothing of scenarios.
- `reading`: YAML with line numbers, and fields that report what is wrong with them.
"""
