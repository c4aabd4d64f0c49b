"""`audit`: survey the manifests, search the scenarios that this suggests, and make findings of both.

`command` runs it. `emitting` writes the scenarios, `rounds` shares the time among them, `verdicts` makes the findings,
and `baseline` knows the old ones. The survey itself is `dovetail.scenarios.audit`.
"""
