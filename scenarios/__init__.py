"""Scenario files and Kubernetes manifests, turned into the model's objects.

`finding` says which files are scenarios, and `loader` reads one into a `loaded.Loaded`, with the declarations of any
`plugins` and the `origins` of its fields. Each raises `errors.BadInput`. Below them, each layer uses only those listed
after it:

- `portable`: a scenario as the one text that a report carries.
- `sections`: the keys of a Scenario document.
- `catalog`, `dumps`, `invariants`: the instance types of AWS, the output of `kubectl get`, and expressions in CEL.
- `manifests`: Kubernetes documents. It knows nothing of scenarios.
- `rendering`: kustomizations, Helm charts and other templates.
- `reading`: YAML with line numbers, and fields that report what is wrong with them.

`bundled` holds the scenarios that ship.
"""
