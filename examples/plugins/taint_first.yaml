apiVersion: dovetail/v1
kind: Scenario
description: The cluster of empty-node-race, with a pause or a stale read.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: idle, pool: default, instanceType: medium}
events:
  - apply: Pod/web
bounds: {total: 1}
check: [empty-means-empty, no-stale-taint, pods-scheduled]
expect: {empty-means-empty: violated}
variants:
  patched:
    behaviors: {taintBeforeValidating: true}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption: {consolidateAfter: 0s}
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
