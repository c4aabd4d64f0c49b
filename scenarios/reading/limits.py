"""How much input is accepted. Each limit is far above real use, and keeps memory under a gigabyte."""

MOST_BYTES = 50_000_000
"""In one file."""

MOST_VALUES = 3_000_000
"""In one file. A dump from `kubectl get` has about one for every 30 bytes."""

MOST_ALIASED_VALUES = 500_000
"""What the aliases of one file may stand for, all together."""

DEEPEST_NESTING = 200
"""The schema in a large CRD nests about 40 deep. Patching recurses, so this must stay well within Python's stack."""

MOST_REPLICAS = 150_000
MOST_NODES = 10_000

MOST_RENDERING_SECONDS = 120
"""For one run of kustomize or helm."""

MOST_PROBLEMS = 100
"""Reading stops after this many: nobody reads further, and each suggestion costs a search."""
