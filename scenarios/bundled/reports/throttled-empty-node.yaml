apiVersion: dovetail/v1
kind: Scenario
name: throttled-empty-node
description: >-
  A node that runs a do-not-disrupt pod is deleted as empty while the API server is slow. The write of the taint is
  held up, the pod binds meanwhile, and the command is not checked again.
source: https://github.com/kubernetes-sigs/karpenter/issues/3185
# The taint must be slow. Failed writes alone, which the report also blames, do not cause it.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: node-1, pool: default, instanceType: medium}
events:
  - apply: Pod/db
bounds: {pauses: 1, staleReads: 0}
check: [empty-means-empty, protected-pods-stay]
expect: {empty-means-empty: violated, protected-pods-stay: violated}
variants:
  failed-writes-only:
    description: Failed writes can leave the node marked Consolidatable, but the last check still counts its pods.
    bounds: {pauses: 0, faults: {writeError: {times: 2, verb: patch, kind: NodeClaim}}}
  no-budget-for-empty:
    description: A budget of 0 for Empty avoids it, and keeps empty nodes too.
    patches:
      NodePool/default: {spec: {disruption: {budgets: [{nodes: "0", reasons: [Empty]}, {nodes: "10%"}]}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 5m
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: v1
kind: Pod
metadata: {name: db, annotations: {karpenter.sh/do-not-disrupt: "true"}}
spec:
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
