apiVersion: dovetail/v1
kind: Scenario
name: node-limit-three-counts
description: >-
  A pod arrives while the only node of a one-node pool is being removed. Whether the limit holds depends on which
  NodeClaims you count.
source: https://github.com/kubernetes-sigs/karpenter/issues/2915
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
karpenter: v1.9
nodes:
  - {name: old, pool: default, instanceType: medium}
events:
  - apply: Pod/web
bounds: {total: 1}
check:
  - nodes-within-limit: {id: all, count: all}
  - nodes-within-limit: {id: live, count: live}
  - nodes-within-limit: {id: kept, count: kept}
expect: {all: violated, live: violated, kept: violated}
variants:
  compare-reaches:
    behaviors: {limitComparison: reaches}
    expect: {all: violated, live: violated}
  count-planned:
    behaviors: {countPlannedNodes: true}
    expect: {all: violated, live: violated}
  serial:
    behaviors: {claimCreation: serial}
    expect: {all: violated, live: violated, kept: violated}
  reserved:
    behaviors: {claimCreation: reserved}
    expect: {all: violated, live: violated}
  v1.14:
    karpenter: v1.14
    expect: {all: violated, live: violated}
  v1.14-restart:  # The mark is lost, so the old node counts again beside the new one.
    karpenter: v1.14
    bounds: {faults: {restart: 1}}
    expect: {all: violated, live: violated, kept: violated}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {nodes: "1"}
  disruption:
    consolidateAfter: 0s
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
