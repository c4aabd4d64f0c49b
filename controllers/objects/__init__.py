"""The objects of a cluster and the switches on Karpenter, cut down to what some controller or property reads."""
