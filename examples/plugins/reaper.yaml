apiVersion: dovetail/v1
kind: Scenario
description: A pod arrives while the reaper removes an idle node.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: idle, pool: default, instanceType: medium}
events:
  - apply: Pod/web
bounds: {total: 1}
check: [reaper-spares-busy-nodes, idle-nodes-are-reaped]
expect: {reaper-spares-busy-nodes: violated}
variants:
  cordon-first:
    behaviors: {cordonFirst: true}
---
apiVersion: example.com/v1
kind: ReapRequest
metadata: {name: cleanup}
spec: {nodeName: idle}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption: {consolidateAfter: Never}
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
