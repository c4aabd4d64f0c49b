"""A versioned store, and a transition system made of the controllers that work on it.

A `model` is written with `kinds`, `view`, `plans`, `writes`, `controllers` and `monitors`, and bounded with `bounds`.
Each controller declares its `access`, and breaking that is one of the `errors`. Rows are immutable `values`,
and may hold generated `names`.

`system.Runtime` hands it to the search. Below that, `executor` carries plans out, `store` commits their writes and
feeds the watches, and `timers` says what is due. `enabled` lists the actors that have work, `activations` computes each
one's step on a `draft` of a state with a fixed `layout`, and `allowance` counts its departures. `tables`, `memo`,
`symmetry`, `twins`, `named_slots` and `branching` make it quick, and `order` says which steps are reorderings.

Where a search would be too large, `simulation` takes random `walks`, with a `walker` that works out one step at a time.
`in_place` takes one plain run of a whole cluster on `indexed_tables`. `driven` holds a state that a real system moves.
"""
