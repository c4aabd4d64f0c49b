apiVersion: dovetail/v1
kind: Scenario
name: full-queue-idle-node
description: >-
  Karpenter launches and keeps a node for a pod that Volcano's queue will not admit. Volcano marks such a pod
  Unschedulable, as it would one that lacks a node.
source: https://github.com/volcano-sh/volcano/issues/3976
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
bounds: {total: 0}
check: [no-surplus-launch]
expect: {no-surplus-launch: violated}
variants:
  pool-limit:
    description: The pool's limit matches the queue's capability.
    patches:
      NodePool/default: {spec: {limits: {cpu: 4}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: 0s
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {capability: {cpu: 4}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: training}
spec:
  schedulerName: volcano
  queue: research
  minAvailable: 1
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          containers:
            - {name: app, image: app, resources: {requests: {cpu: 3}}}
