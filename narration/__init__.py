"""Turns a replayed run into the trace of a report. All text about writes is built here, and never during a search.

`story` builds a whole trace: its `moves`, and then the lines that a `teller` makes of its `steps`. A line has the
`phrases` for its writes, the `fields` written, any wrong `beliefs`, the `gauges`, a `picture` of its `moment` and its
`causes`, all in the names that `naming` gives. `catching_up` tells what a stale process learns. `folding` and `charts`
then work on the whole trace, and the property's own chart has its `figures` or its `readings`. `inaction` collects the
controllers' reasons for doing nothing at a dead end, and `outcomes` sums up where runs come to rest.
"""
