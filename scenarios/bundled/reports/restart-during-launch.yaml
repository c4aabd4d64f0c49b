apiVersion: dovetail/v1
kind: Scenario
name: restart-during-launch
description: >-
  A restart during a launch starts two instances for one NodeClaim. Until the claim's status is written, the only
  record of the first is in memory.
source: https://github.com/kubernetes-sigs/karpenter/issues/1448
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
bounds: {pauses: 0, staleReads: 0, faults: {restart: 1}}
check: [one-instance-per-claim, no-leaked-instance]
expect: {one-instance-per-claim: violated, no-leaked-instance: violated}
variants:
  provider-collects:
    description: The provider terminates the spare instance. The second launch still happens, but nothing leaks.
    behaviors: {collectInstances: true}
    check: [no-leaked-instance, pods-scheduled]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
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
