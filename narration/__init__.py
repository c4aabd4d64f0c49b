"""Telling a replayed run in an operator's words. All text about writes is built here, and only on replay.

`story` tells a counterexample, and `excerpt` one step of any run. Both use a `teller`, for which `steps` turns each
step into `phrases`. A `sentence` also carries the `fields` written, any wrong `beliefs`, the `gauges` and a `picture`
of its `moment`, all in the names that `naming` gives. `folding` and `charts` then work on the whole story.
`outcomes` describes where runs come to rest.
"""
