"""Karpenter's scheduling simulation, as a pure function from a `Problem` to every `Solution` that it could give."""
