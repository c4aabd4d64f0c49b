"""Kubernetes documents to the model's objects, with the API server's defaults and refusals.

`sources` gathers files, `documents` identifies what is in them by its `kinds`, `owners` follows owner references, and
`patches` changes a document. `reader` then hands each to its kind's `readers.Reader`:

- Pools: `pools`, with `node_classes`, `aws_classes` and `revisions`.
- Workloads and PDBs: `workloads`, with `jobs` and `strategies`.
- Pods: `pods`, with `containers`, `placement` and `readiness`.
- Admission: `admission` looks up `limit_ranges`, `quotas`, `runtime_classes` and `storage`, and `admitted` applies them
  to a pod. `claims_and_quotas` reads the two of these kinds that can change during a run.

`selectors` and `shares` read fields that many kinds have, and `other_kinds` notes what has no reader. Scenarios leave
out `autoscalers` and `overlays`, which an audit applies. `writer` turns the model's objects back into manifests.
"""
