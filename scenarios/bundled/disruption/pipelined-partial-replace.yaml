apiVersion: dovetail/v1
kind: Scenario
name: pipelined-partial-replace
description: >-
  Two nodes are merged into one, and one of the two deletes fails. The replacement counts towards a percentage, so
  the gate lets the retry through.
source: https://github.com/exa-labs/karpenter/pull/51
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
  - {name: large, cpu: 8, memory: 32Gi, price: 0.3}
nodes:  # Node a has fewer pods to move, so it sorts first and the queue is keyed on it.
  - {name: a, pool: default, instanceType: medium, pods: [Deployment/web]}
  - {name: b, pool: default, instanceType: medium, pods: [Deployment/db, Deployment/db]}
behaviors: {pipelinedBudgets: true}
bounds:
  pauses: 0
  staleReads: 0
  faults:
    writeError: {times: 1, verb: delete, kind: NodeClaim, name: a}
check: [no-stuck-command]
variants:
  first-node-deleted:  # 100% of three nodes, less the one that is draining, is still two: the retry never waits.
    bounds: {faults: {writeError: {name: b}}}
  tight-budget:  # Here the retry does wait, until b has drained.
    patches:
      NodePool/default: {spec: {disruption: {budgets: [{nodes: "60%"}]}}}
  tight-budget-orphan:  # If it waits for a instead, a's NodeClaim can go before the next look at the gate.
    patches:
      NodePool/default: {spec: {disruption: {budgets: [{nodes: "60%"}]}}}
    bounds: {faults: {writeError: {name: b}}}
    expect: {no-stuck-command: violated}
  fixed:
    behaviors: {recordDeletes: true}
    patches:
      NodePool/default: {spec: {disruption: {budgets: [{nodes: "60%"}]}}}
    bounds: {faults: {writeError: {name: b}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
    budgets: [{nodes: "100%"}]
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
