"""Running the model's runs on Karpenter's real controllers.

`host/` is the Go program that runs them. `build` compiles it for one of the `releases`, and `protocol` talks to it.
`cluster` is the cluster around it: `objects` and `volumes` translate each kind under its real `names`, `calls` and
`cloud` answer Karpenter, `watches` knows what it has seen, `memory` reads what it remembers, and `judge` applies a
property.

`lockstep` steps the model and that cluster together, and `comparing` says what must agree. `driver` gives each real
reconcile its turn, as `counterparts` pairs the controllers. `forcing` takes one through its gates, and `staleness`
holds back the watches. `free_run` opens every gate.

`trial` follows one run to a verdict, `controls` finds a run that must keep the property, and `job` confirms the
counterexamples of a search. `walks` takes random runs instead, `excuses` says which to draw again, and `walk_report`
sums them up. `obstacles` says what cannot be run, `logs` picks Karpenter's lines for a report, and `command` is
`dovetail confirm`.
"""
