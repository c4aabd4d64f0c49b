"""Checking scenarios: from a scenario that has been read to a report.

`check` searches one scenario, whose model `assembly` builds. A `session` reads a command's input, hands `jobs` to
`workers`, and writes the `outputs`. On top of that are the commands: `verdicts` (explore and gate), `compare`, `fix`,
`simulate` and `replay`.
"""
