apiVersion: dovetail/v1
kind: Scenario
name: two-schedulers-preempt
description: >-
  kube-scheduler preempts a Volcano pod for ever. Volcano does not see the nomination, and binds the victim's
  replacement to the room that was freed. Karpenter trusts the nomination, and launches nothing for the preemptor.
# Volcano's cache drops the unbound pods of other schedulers, so it never sees their nominations, and Karpenter's
# `IsProvisionable` skips a nominated pod. Volcano must win the race for the freed room on every turn.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: n1, pool: batch, instanceType: medium, pods: [Deployment/worker]}
bounds: {total: 0}
check: [pods-scheduled]
expect: {pods-scheduled: violated}
variants:
  one-scheduler:
    description: kube-scheduler keeps the room for its own nominee.
    patches:
      Deployment/worker: {spec: {template: {spec: {schedulerName: default-scheduler}}}}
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
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: batch}
spec:
  limits: {cpu: 4}
  disruption:
    consolidateAfter: Never
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 1
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      schedulerName: volcano
      nodeSelector: {karpenter.sh/nodepool: batch}
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 3}}}
---
apiVersion: v1
kind: Pod
metadata: {name: urgent}
spec:
  priorityClassName: high
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
