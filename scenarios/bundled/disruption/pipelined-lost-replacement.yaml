apiVersion: dovetail/v1
kind: Scenario
name: pipelined-lost-replacement
description: >-
  A replacement goes away while its command waits at the termination gate. The old node is deleted all the same, and
  its pod has nowhere to run.
source: https://github.com/exa-labs/karpenter/pull/51
zones: [a]
instanceTypes:
  - {name: small, cpu: 2, memory: 8Gi, price: 0.1}
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: a, pool: old, instanceType: medium, pods: [Deployment/web], drifted: true}
  - {name: x, pool: old, instanceType: small, ready: false}
behaviors: {pipelinedBudgets: true}
events:
  - {delete: NodePool/new, when: settled}
  - {ready: Node/x, when: settled}
bounds: {total: 0}
check:
  - replace-before-delete
  - settles-at: {pending: 0}
expect: {settles-at: violated}
variants:
  upstream:
    behaviors: {pipelinedBudgets: false}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: old}
spec:
  limits: {cpu: "0"}
  disruption:
    consolidateAfter: Never
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: new}
spec:
  disruption:
    consolidateAfter: Never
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
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 3}}}
