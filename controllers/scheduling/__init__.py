"""Karpenter's scheduling simulation, as a pure function from a `Problem` to every `Solution` that it could give.

Start at `problem` and `solve`, and then `scheduler`. docs/scheduling.md pairs the other modules with upstream's files.
`drift` is no part of a pass: it applies the same `requirements` to a machine that has launched.
"""
