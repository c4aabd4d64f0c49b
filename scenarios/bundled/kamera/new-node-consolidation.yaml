apiVersion: dovetail/v1
kind: Scenario
name: new-node-consolidation
description: A pool that consolidates at once leaves a new node alone until its pod has arrived.
source: https://github.com/kubernetes-sigs/karpenter/issues/2922
# The report says that a candidate need not be initialized, but `ValidateNodeDisruptable` requires it, and a pending pod
# keeps its node nominated. kamera has no scheduler, and creates Nodes that are already labelled initialized.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
check: [no-disruption, no-surplus-launch, pods-scheduled, cluster-settles]
variants:
  v1.9:
    karpenter: v1.9
  restart:  # It loses the node's nomination, and the next pass renews it.
    bounds: {faults: {restart: 1}}
    check: [no-disruption]
  pod-never-binds:  # Each pass of the provisioner renews the nomination.
    bounds:
      faults:
        writeError: {times: always, verb: bind}
    check: [no-disruption]
  long-stalls:  # Neither the scheduler nor the provisioner acts in the 15 s of validation. The node is initialized.
    bounds: {staleReads: 0, earlyTimers: 2, total: 3}
    check: [no-disruption]
    expect: {no-disruption: violated}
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
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
