"""One module for each command, which declares it to click as `command`, a function that returns an `Exit`.

`--help` loads them all and must answer at once, so each imports its work inside that function.
"""
