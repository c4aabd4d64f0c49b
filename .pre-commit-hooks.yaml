# Neither hook takes the changed files: a manifest can break a scenario, or a pool, that is written in another file.
- id: dovetail-gate
  name: dovetail gate
  description: Check every dovetail scenario under the folders in `args`.
  entry: dovetail gate
  args: [.]
  language: python
  files: \.(ya?ml|json)$
  pass_filenames: false

- id: dovetail-audit
  name: dovetail audit
  description: Audit the Karpenter pools and the workloads under the folders in `args`, at the quick depth.
  entry: dovetail audit --departures 0
  args: [.]
  language: python
  files: \.(ya?ml|json|tf|tftpl|tpl|tmpl|template|j2|gotmpl|envsubst)$|(^|/)Kustomization$
  pass_filenames: false
