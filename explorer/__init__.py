"""A model checker that knows nothing of Karpenter.

`search` decides properties of any transition system. `runtime`, above it, makes one out of controllers and a store.
"""
