"""The model of Karpenter and the cluster around it. Each layer uses only those below.

    disruption
    provisioning | termination | nomination | world
    cluster
    scheduling
    objects

`catalog` picks the parts that a scenario needs.

Paths after "Upstream:" are in kubernetes-sigs/karpenter, under pkg/controllers unless they begin with pkg.
"""
