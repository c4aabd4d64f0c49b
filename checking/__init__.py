"""Checking scenarios: from a scenario that has been read to a report.

`check` searches one scenario, whose model `assembly` builds. It adds the `places` to look at and the `state_graph`,
and `withholding` keeps an unmodelled field from passing. A `session` reads a command's input under its `options`, hands
`jobs` to `workers`, shows their `progress`, and writes the `outputs`.

On top of that are the commands, which end in one of the `exits`: `verdicts` (explore and gate), `simulate`, `replay`
of a `saved` report, and `compare` and `fix`, which look for `side_effects`.
"""
