"""Karpenter's scheduling simulation, as a pure function from a problem to every `Solution` that it could give.

Start at `problem` and `solve`, and then `scheduler`. Each module names the upstream files that it follows.
`drift` is no part of a pass: it applies the same `requirements` to a machine that has launched.

These may look like mistakes, and are what upstream does:

- Required node affinity terms are dropped before preferences, and never tried again. So an impossible preference can
  fail a pod whose first term was fine.
- One pod's `NotIn` defines a label that the node or claim lacks, and another pod can then require a value of it.
  Contradictory requirements read as `DoesNotExist`.
- A DaemonSet's node affinity term that one pool or type fails is ignored for those that follow, and for existing nodes.
- `minValues` counts the zones and capacity types on offer, even those that the pod or pool rules out. On a custom label
  it can never be met.
- An exhausted or tainted pool's empty zone still holds a spread's minimum at 0. A spread with no selector counts every
  bound pod in its namespace.
- Spreads that differ only in `minDomains`, or in the values of their pods' node selectors, all follow the first.
- A spread whose pod loses a required term, or gains a toleration, forgets the pods placed so far in the pass.
- Several rules on one key each pick their domain alone, so a pod can fail although some domain suits them all.
- The first pod of a self-affine workload can leave its claim open to two zones.
- Under zonal anti-affinity, an unpinned claim closes every zone that it could land in, so a pass plans only one.
"""
