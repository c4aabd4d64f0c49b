"""One module for each command, which declares it to click as `command`, a function that returns an `Exit`.

They are all loaded at the start, and `--help` must answer at once, so each imports its work inside that function.
"""
