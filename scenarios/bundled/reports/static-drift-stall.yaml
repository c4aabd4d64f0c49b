apiVersion: dovetail/v1
kind: Scenario
name: static-drift-stall
description: >-
  A static pool deletes the replacement for its own drifted node, and the rollout stalls. The watch event for the
  disruption's own status write counts the old node as active once more, so the pool looks one over its replicas.
source: https://github.com/kubernetes-sigs/karpenter/issues/3250
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium, drifted: true}
check: [replicas-kept]
expect: {replicas-kept: violated}
variants:
  every-time:
    description: If the race is lost on every try, replacements are created and deleted for ever, as reported.
    bounds: {pauses: unlimited, staleReads: unlimited}
    check: [drift-completes]
    expect: {drift-completes: violated}
  proposed-fix:
    description: The rollout completes, however often the race is run.
    behaviors: {keepPendingDisruption: true}
    bounds: {pauses: unlimited, staleReads: unlimited}
    check: [replicas-kept, drift-completes, cluster-settles]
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
