apiVersion: dovetail/v1
kind: Scenario
name: static-scale-down-overshoot
description: >-
  Scaling a static pool down deletes a healthy node that it needs. A claim that failed to launch is already being
  deleted, but still counts as active, and is not a candidate.
# `Cluster.UpdateNodeClaim` counts a claim with no provider ID as active even when it is deleting, and
# `unresolvedDeprovisioningCandidates` passes over it. The window lasts until the claim's finalizer is removed.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: healthy, pool: default, instanceType: medium}
events:
  - scale: {NodePool/default: 1}
bounds: {pauses: 0, staleReads: 0, faults: {noCapacity: 1}}
check: [replicas-kept]
expect: {replicas-kept: violated}
variants:
  in-stock:
    bounds: {faults: {noCapacity: 0}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  replicas: 2
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
