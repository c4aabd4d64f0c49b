"""The output of `kubectl get` as a starting state: `documents` checks and completes it, `nodes` and `pods` read it."""
