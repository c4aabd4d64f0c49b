apiVersion: dovetail/v1
kind: Scenario
name: gang-one-node-short
description: >-
  A gang waits for ever, one node short, although the pool's limit has been raised. Volcano marks the member that
  would fit Schedulable, which hides it from Karpenter, so Karpenter counts on the one node for the other.
source: https://github.com/kubernetes-sigs/karpenter/issues/742
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
events:
  - patch: {NodePool/default: {spec: {limits: {cpu: 8}}}}
    when: settled
bounds: {total: 0}
check: [pods-scheduled]
expect: {pods-scheduled: violated}
variants:
  room-from-the-start:
    description: Both nodes are launched in one pass, before Volcano has room for either member.
    patches:
      NodePool/default: {spec: {limits: {cpu: 8}}}
    events: []
  whole-gang-counted:
    behaviors: {volcanoNominations: settle}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {cpu: 4}
  disruption:
    consolidateAfter: Never
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: training}
spec: {minMember: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}, annotations: {scheduling.k8s.io/group-name: training}}
    spec:
      schedulerName: volcano
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 3}}}
