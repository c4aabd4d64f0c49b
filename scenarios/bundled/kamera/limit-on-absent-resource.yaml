apiVersion: dovetail/v1
kind: Scenario
name: limit-on-absent-resource
description: A pool is limited to none of a resource that no instance type has, and launches all the same.
source: https://github.com/kubernetes-sigs/karpenter/issues/2915
# `filterByRemainingResources` reads a missing capacity as 0, and `ExceededBy` walks the usage, which lacks the key.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
check:
  - settles-at: {nodes: {default: 0}, pending: 1}
expect: {settles-at: violated}
variants:
  v1.9:
    karpenter: v1.9
    expect: {settles-at: violated}
  limit-on-cpu:
    patches:
      NodePool/default: {spec: {limits: {cpu: "0"}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {example.com/widget: "0"}
  disruption:
    consolidateAfter: Never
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
