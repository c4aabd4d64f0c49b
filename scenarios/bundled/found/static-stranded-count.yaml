apiVersion: dovetail/v1
kind: Scenario
name: static-stranded-count
description: >-
  A static pool stops replacing drifted nodes until a restart. It scales down a claim that has no finalizer yet, and
  goes on counting that claim against limits.nodes after it has gone.
# Static deprovisioning deletes the claim and then calls `MarkNodeClaimDeleting`, which does not ask whether it exists.
# If the informer's `Cleanup` runs in between, nothing ever removes the new entry.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium}
events:
  - scale: {NodePool/default: 2}
  - scale: {NodePool/default: 1}
  - {drift: Node/old, when: settled}
bounds: {pauses: 0, staleReads: 0}
check: [drift-completes]
expect: {drift-completes: violated}
variants:
  spare-place:
    description: Each stranded entry costs one place, so a higher limit outlasts one.
    patches:
      NodePool/default: {spec: {limits: {nodes: 3}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  replicas: 1
  limits: {nodes: 2}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
