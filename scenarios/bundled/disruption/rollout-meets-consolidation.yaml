apiVersion: dovetail/v1
kind: Scenario
name: rollout-meets-consolidation
description: >-
  A rolling update and a consolidation each leave one of two replicas up. Karpenter does not read the Deployment's
  maxUnavailable, so together they leave none.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: one, pool: default, instanceType: medium, pods: [Deployment/web]}
  - {name: two, pool: default, instanceType: medium, pods: [Deployment/web]}
events:
  - patch: {Deployment/web: {spec: {template: {spec: {containers: [{name: app, image: "app:2"}]}}}}}
patches:
  PodDisruptionBudget/web: null
bounds: {total: 0}
check:
  - min-available: {id: stays-up, atLeast: 1}
expect: {stays-up: violated}
variants:
  with-pdb:
    description: A PDB counts the pod that the rollout has taken, and refuses the eviction until its successor is Ready.
    patches:
      PodDisruptionBudget/web: {}
    check:
      - min-available: {id: stays-up, atLeast: 1}
      - rollout-completes
  no-rollout:
    description: Consolidation alone moves one pod at a time.
    events: []
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
    budgets: [{nodes: "1"}]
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
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "app:1", resources: {requests: {cpu: 1}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: web}}
