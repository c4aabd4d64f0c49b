apiVersion: dovetail/v1
kind: Scenario
name: node-after-its-claim
description: A pod arrives while an empty node is being removed. It gets a node of its own, and no Node is left behind.
source: https://github.com/kubernetes-sigs/karpenter/issues/2919
# A pass can count on a node whose taint has not reached cluster state, as reported. But Karpenter binds no pod, and
# after `MarkForDeletion` the next pass launches a node. No Node is left behind, as `finalize` waits for it; kamera's is
# probably made anew by its stand-in for the kubelet.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium}
events:
  - scale: {Deployment/web: 1}
bounds: {total: 1}
check:
  - termination-completes
  - no-leaked-instance
  - settles-at: {nodes: {default: 1}, pending: 0}
variants:
  v1.9:
    karpenter: v1.9
  stale-taint:  # With a pause and a stale read, a pass can count on the node after it is tainted.
    bounds: {total: 2}
    check: [pods-scheduled]
  restart:
    bounds: {pauses: 0, staleReads: 0, faults: {restart: 1}}
    events:
      - delete: NodeClaim/old
    check:
      - termination-completes
      - settles-at: {nodes: {default: 0}}
  no-finalizer:  # The claim goes first. It owns the Node, so Kubernetes collects that.
    events:
      - {delete: NodeClaim/old, force: true}
    check:
      - termination-completes
      - settles-at: {nodes: {default: 0}}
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
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 3}}}
