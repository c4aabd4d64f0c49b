"""What surrounds Karpenter and the schedulers: the cloud, kubelets, the owners of pods, and the scenario's events.

These read the truth, and never pause or fail.
"""
