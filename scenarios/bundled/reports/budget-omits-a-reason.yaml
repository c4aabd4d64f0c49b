apiVersion: dovetail/v1
kind: Scenario
name: budget-omits-a-reason
description: >-
  Nodes are consolidated in hours that were meant to be quiet. The budget for those hours names only Empty, and a
  reason that no budget names is unlimited.
source: https://github.com/aws/karpenter-provider-aws/issues/7026
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
clock: 2024-01-01T12:00
nodes:
  - {name: half, count: 2, pool: default, instanceType: medium, pods: [Deployment/web]}
bounds: {total: 0}
check:
  - no-disruption: {reasons: [Underutilized], schedule: 0 9 * * mon-fri, duration: 8h}
expect: {no-disruption: violated}
variants:
  other-reasons-closed:
    description: A second budget allows none for the other reasons. The nodes are merged in the evening.
    patches:
      NodePool/default:
        spec:
          disruption:
            budgets:
              - {nodes: "1", reasons: [Empty], schedule: 0 9 * * mon-fri, duration: 8h}
              - {nodes: "0", reasons: [Underutilized, Drifted], schedule: 0 9 * * mon-fri, duration: 8h}
    events: [{clock: 2024-01-01T18:00, when: settled}]
    check:
      - no-disruption: {reasons: [Underutilized], schedule: 0 9 * * mon-fri, duration: 8h}
      - settles-at: {nodes: {default: 1}, pending: 0}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
    budgets:
      - {nodes: "1", reasons: [Empty], schedule: 0 9 * * mon-fri, duration: 8h}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 1}}}
