apiVersion: dovetail/v1
kind: Scenario
name: pipelined-stale-decision
description: >-
  A pod gains do-not-disrupt while its node's command waits at the termination gate. Nothing is checked again when
  the gate opens.
source: https://github.com/exa-labs/karpenter/pull/51
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: a, pool: default, instanceType: medium, pods: [Pod/db], drifted: true}
  - {name: x, pool: default, instanceType: medium, ready: false}
behaviors: {pipelinedBudgets: true}
events:
  - patch: {Pod/db: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}
    when: settled
  - {ready: Node/x, when: settled}
bounds: {total: 1}
check: [protected-pods-stay]
expect: {protected-pods-stay: violated}
variants:
  with-review-fixes:
    behaviors: {releaseStartSlot: true, recordDeletes: true, timeoutOnlyOnError: true}
    expect: {protected-pods-stay: violated}
  upstream:  # The command is not admitted while x is NotReady, and by then the annotation is there.
    behaviors: {pipelinedBudgets: false}
  upstream-race:  # Upstream has the race too, but only while a replacement boots.
    behaviors: {pipelinedBudgets: false}
    nodes:
      - {name: a, pool: default, instanceType: medium, pods: [Pod/db], drifted: true}
    events:
      - patch: {Pod/db: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}
    expect: {protected-pods-stay: violated}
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
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
