apiVersion: dovetail/v1
kind: Scenario
name: pipelined-blocked-retry
description: >-
  One of a command's two deletes fails, and a PDB blocks the drain of the other node. That node keeps a slot that
  the retry needs.
source: https://github.com/exa-labs/karpenter/pull/51
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
  - {name: large, cpu: 8, memory: 32Gi, price: 0.3}
nodes:  # Node a has fewer pods to move, so it sorts first and the queue is keyed on it.
  - {name: a, pool: default, instanceType: medium, pods: [Deployment/web]}
  - {name: b, pool: default, instanceType: medium, pods: [Deployment/db, Deployment/db]}
behaviors: {pipelinedBudgets: true}
events:
  - apply: PodDisruptionBudget/db
bounds:
  pauses: 0
  staleReads: 0
  faults:
    writeError: {times: 1, verb: delete, kind: NodeClaim, name: a}
check: [no-stuck-command, termination-completes]
expect: {no-stuck-command: violated, termination-completes: violated}
variants:
  fixed:  # The command ends. The drain stays blocked.
    behaviors: {recordDeletes: true}
    expect: {termination-completes: violated}
  upstream:
    behaviors: {pipelinedBudgets: false}
    expect: {termination-completes: violated}
  grace-period:
    patches:
      NodePool/default: {spec: {template: {spec: {terminationGracePeriod: 1h}}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
    budgets: [{nodes: "2"}]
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
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 1500m}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec:
  maxUnavailable: 0
  selector: {matchLabels: {app: db}}
