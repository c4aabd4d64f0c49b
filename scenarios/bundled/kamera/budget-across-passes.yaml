apiVersion: dovetail/v1
kind: Scenario
name: budget-across-passes
description: Two empty nodes under a budget of one both go, but one after the other.
source: https://github.com/kubernetes-sigs/karpenter/issues/2917
# `StartCommand` marks the first node in memory before its pass ends, and `BuildDisruptionBudgetMapping` counts the
# mark.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: idle, count: 2, pool: default, instanceType: medium}
check:
  - budget-respected
  - drain-within-budget
  - settles-at: {nodes: {default: 0}}
variants:
  v1.9:
    karpenter: v1.9
  restart:  # It loses the marks, and cluster state is filled again before the next pass.
    bounds: {pauses: 0, faults: {restart: 1}}
  one-in-all:  # A budget caps the nodes that go at once, and not how many go.
    bounds: {total: 0}
    check:
      - settles-at: {nodes: {default: 1}}
    expect: {settles-at: violated}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
    budgets: [{nodes: "1"}]
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
