apiVersion: dovetail/v1
kind: Scenario
name: node-smaller-than-predicted
description: >-
  Karpenter launches the same useless node for ever. The pod fits the allocatable that Karpenter predicts and not the
  one that the kubelet reports, so each node stays empty, is removed, and is launched again.
source: https://github.com/kubernetes-sigs/karpenter/issues/1019
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2, allocatable: {cpu: 3900m}, actualAllocatable: {cpu: 3800m}}
  - {name: large, cpu: 8, memory: 32Gi, price: 0.4}
bounds: {total: 0}
check: [pods-scheduled]
expect: {pods-scheduled: violated}
variants:
  overhead-corrected:
    description: Karpenter is told the true overhead, and so picks the next size.
    instanceTypes:
      - {name: medium, cpu: 4, memory: 16Gi, price: 0.2, allocatable: {cpu: 3800m}}
      - {name: large, cpu: 8, memory: 32Gi, price: 0.4}
    check: [pods-scheduled, cluster-settles]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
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
        - {name: app, image: app, resources: {requests: {cpu: 3850m}}}
