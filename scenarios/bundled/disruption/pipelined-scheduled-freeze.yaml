apiVersion: dovetail/v1
kind: Scenario
name: pipelined-scheduled-freeze
description: >-
  A scheduled budget of zero begins after a command is admitted. The command waits it out at the termination gate,
  and is then recorded as failed.
source: https://github.com/exa-labs/karpenter/pull/51
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: a, pool: default, instanceType: medium, pods: [Deployment/web], drifted: true}
behaviors: {pipelinedBudgets: true}
clock: 2024-01-01T08:55
events:
  - clock: 2024-01-01T09:00
  - {clock: 2024-01-01T17:30, when: settled}
bounds: {total: 0}
check: [no-stuck-command, drain-within-budget, truthful-outcome]
expect: {truthful-outcome: violated}
variants:
  fixed:
    behaviors: {timeoutOnlyOnError: true}
  upstream:  # An admitted command does not look at the budget again, so it deletes during the freeze.
    behaviors: {pipelinedBudgets: false}
    expect: {drain-within-budget: violated}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: Never
    budgets:
      - {nodes: "1"}
      - {nodes: "0", schedule: "0 9 * * *", duration: 8h}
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
