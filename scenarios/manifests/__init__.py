"""Kubernetes documents to the model's objects, with the API server's defaults and refusals.

`sources` gathers files, `documents` identifies what is in them by its `kinds`, and `patches` changes it. `reader` then
hands each to its kind's `readers.Reader`. A pod is read by `pods`, with `containers`, `placement`, `selectors`
and `admission`. Only an audit uses `autoscalers`, `overlays`, and `writer`, which goes the other way.
"""
