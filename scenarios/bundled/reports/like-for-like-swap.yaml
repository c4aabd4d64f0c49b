apiVersion: dovetail/v1
kind: Scenario
name: like-for-like-swap
description: >-
  Consolidation moves a pod to a new node of the same type and price. The cheaper replacement is sold out, the
  provisioner launches the old type before the command is rolled back, and the next command moves the pod there.
source: https://github.com/kubernetes-sigs/karpenter/issues/1293
# The reporter and a maintainer disagree on the order of steps. The trace shows one that works.
zones: [a]
instanceTypes:
  - {name: small, cpu: 2, memory: 8Gi, price: 0.1}
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
behaviors: {rememberSoldOut: true}
nodes:
  - {name: old, pool: default, instanceType: medium, pods: [Deployment/web]}
bounds:
  total: 0
  faults: {noCapacity: {times: always, instanceType: small}}
check:
  - min-available: {id: pod-stays, atLeast: 1}
expect: {pod-stays: violated}
variants:
  in-stock:
    description: With the cheaper type to be had, the pod moves there and no node is wasted.
    bounds: {faults: {noCapacity: 0}}
    check: [no-surplus-launch, cluster-settles]
  when-empty:
    description: A pool that removes only empty nodes never tries the replacement.
    patches:
      NodePool/default: {spec: {disruption: {consolidationPolicy: WhenEmpty}}}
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
        - {name: app, image: app, resources: {requests: {cpu: 1}}}
