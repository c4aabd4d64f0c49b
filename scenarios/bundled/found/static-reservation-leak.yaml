apiVersion: dovetail/v1
kind: Scenario
name: static-reservation-leak
description: >-
  A static pool stops replacing drifted nodes until a restart. Drift reserves a place under limits.nodes, and does not
  give it back when the write of the taint fails.
# `StaticDrift.ComputeCommands` reserves a place under `limits.nodes`, and only `CreateNodeClaims` releases it.
# `StartCommand` returns before that if a write to the candidate fails through its retries.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium, drifted: true}
bounds:
  pauses: 0
  staleReads: 0
  faults: {writeError: {times: 1, verb: patch, kind: Node}}
check: [drift-completes]
expect: {drift-completes: violated}
variants:
  create-fails:
    description: A create that fails does give the place back.
    bounds: {faults: {writeError: {times: 1, verb: create, kind: NodeClaim}}}
  spare-place:
    description: Each failure costs one place, so a higher limit outlasts one.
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
