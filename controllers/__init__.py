"""The model of Karpenter and the cluster around it. `assembly` puts it together; each layer uses only those below.

    assembly | narration
    properties
    disruption
    provisioning | termination | nomination | world
    cluster
    fit
    objects

Paths after "Upstream:" are in kubernetes-sigs/karpenter, under pkg/controllers unless they begin with pkg.
"""
