apiVersion: dovetail/v1
kind: Scenario
name: undeclared-startup-taint
description: >-
  One pod gets several nodes. A network agent taints each new node until it has started. The pool does not list that
  taint under startupTaints, so Karpenter takes it as permanent and launches again.
source: https://github.com/aws/karpenter-provider-aws/issues/6355
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
bootTaints:
  - {pool: default, key: node.cilium.io/agent-not-ready, effect: NoExecute}
bounds: {total: 0}
check: [no-surplus-launch]
expect: {no-surplus-launch: violated}
variants:
  declared:
    patches:
      NodePool/default:
        spec: {template: {spec: {startupTaints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}]}}}
    check: [no-surplus-launch, pods-scheduled]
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
