apiVersion: dovetail/v1
kind: Scenario
name: node-class-not-ready
description: A pod arrives just after its pool's node class has stopped being ready, and gets a node from it.
source: https://github.com/kubernetes-sigs/karpenter/issues/2918
# `NewScheduler` reads only the pool's Ready condition, which follows the class's. A provider can refuse the class, and
# `launchNodeClaim` then deletes the claim. A node results only if the provider's view is stale too, or if it never
# refuses, as with kamera's fake one.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
events:
  - patch:
      EC2NodeClass/default: {status: {conditions: [{type: Ready, status: "False"}]}}
  - apply: Pod/web
bounds: {pauses: 0, staleReads: 1}
check:
  - settles-at: {nodes: {default: 0}, pending: 1}
expect: {settles-at: violated}
variants:
  current-watches:  # A claim can still be created, but the provider refuses it and Karpenter deletes it.
    bounds: {pauses: 1, staleReads: 0}
  pool-never-follows:  # For as long as the pool's condition lags, each refused claim is followed by another.
    bounds:
      staleReads: 0
      faults:
        writeError: {times: always, kind: NodePool}
    check: [cluster-settles]
    expect: {cluster-settles: violated}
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
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
