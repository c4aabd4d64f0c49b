apiVersion: dovetail/v1
kind: Scenario
name: slow-registration
description: The registration timeout deletes a claim whose instance is still booting, and a second is launched.
source: https://github.com/kubernetes-sigs/karpenter/issues/2920
# By design, `Liveness.Reconcile` deletes a claim that is unregistered after 15 minutes, however close it is. The pod is
# still scheduled, and nothing leaks.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
bounds: {pauses: 0, staleReads: 0, earlyTimers: 1}
check:
  - nodes-within-limit: {count: all}  # With one pod, a second claim can only be a launch repeated.
  - pods-scheduled
  - no-leaked-instance
expect: {nodes-within-limit: violated}
variants:
  boots-in-time:
    bounds: {pauses: 1, staleReads: 1, earlyTimers: 0}
  always-too-slow:
    bounds:
      earlyTimers: 0
      faults: {neverRegisters: always}
    check: [cluster-settles]
    expect: {cluster-settles: violated}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {nodes: "1"}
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
