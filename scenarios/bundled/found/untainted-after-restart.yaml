apiVersion: dovetail/v1
kind: Scenario
name: untainted-after-restart
description: >-
  A drift command runs on a node that has no taint, so pods can still bind to it. After a restart, Karpenter removes
  the old taint and picks the node again in the same pass, while its cache still shows that taint.
# After a restart, `Controller.Reconcile` removes the old taint and goes straight on to drift. `RequireNoScheduleTaint`
# sends no patch if the cached Node still shows the taint. Pods can then bind until the drain.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium, drifted: true, pods: [Deployment/web]}
bounds: {pauses: 0, staleReads: 1, faults: {restart: 1}}
check: [taint-before-delete]
expect: {taint-before-delete: violated}
variants:
  current-watches:
    bounds: {staleReads: 0}
  no-restart:
    bounds: {faults: {restart: 0}}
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
