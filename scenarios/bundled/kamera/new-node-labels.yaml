apiVersion: dovetail/v1
kind: Scenario
name: new-node-labels
description: A pod that needs a label of its pool gets one node, in whatever order the claim and the Node are seen.
source: https://github.com/kubernetes-sigs/karpenter/issues/2921
# Both hydration controllers compute one label from the claim's `nodeClassRef`, and neither reads what the other writes.
# The model has no hydration, so this scenario is weak evidence: the verdict rests on reading the source.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
check: [placement-valid, pods-scheduled, no-surplus-launch]
variants:
  v1.9:
    karpenter: v1.9
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption:
    consolidateAfter: Never
  template:
    metadata:
      labels: {team: shop}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeSelector: {team: shop}
  containers:
    - {name: app, image: app, resources: {requests: {cpu: 3}}}
