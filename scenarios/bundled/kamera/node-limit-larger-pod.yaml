apiVersion: dovetail/v1
kind: Scenario
name: node-limit-larger-pod
description: A pod that is too large for the only node of a one-node pool arrives while that node is empty.
source: https://github.com/kubernetes-sigs/karpenter/issues/2915
# kamera's set-up is node-limit-sequential again, and needs no disruption. node-limit-disruption is the true race.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
  - {name: large, cpu: 8, memory: 32Gi, price: 0.4}
karpenter: v1.9
nodes:
  - {name: old, pool: default, instanceType: medium}
events:
  - apply: Pod/web
bounds: {total: 1}
check: [nodes-within-limit, pods-scheduled]
expect: {nodes-within-limit: violated}
variants:
  v1.14:  # The pod waits until the old node is marked for deletion.
    karpenter: v1.14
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
    - {name: app, image: app, resources: {requests: {cpu: 5}}}
