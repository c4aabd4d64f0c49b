apiVersion: dovetail/v1
kind: Scenario
name: static-pool-emptied
description: >-
  A drifted static pool ends with no nodes until a restart. The replacement is deleted before its creator has entered
  it in cluster state, and then counts as active for ever, so the only real node is deleted as one too many.
# A stranded claim that is a drift replacement counts as active for ever. When the command times out, the old node
# counts again, and is deleted as one too many.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium, drifted: true}
check:
  - settles-at: {nodes: {default: 1}}
expect: {settles-at: violated}
variants:
  no-capacity:
    description: A failed launch strands the replacement too, so mending the static pool's count is not enough.
    behaviors: {keepPendingDisruption: true}
    bounds: {staleReads: 0, faults: {noCapacity: 1}}
    expect: {settles-at: violated}
  collected:
    description: After v1.14, a controller drops the stranded claim.
    karpenter: latest
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  replicas: 1
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
