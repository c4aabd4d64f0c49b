apiVersion: dovetail/v1
kind: Scenario
name: stranded-claim
description: >-
  A NodeClaim that no longer exists stops all provisioning until a restart. It fails for lack of capacity and is
  deleted before its creator has entered it in cluster state, so nothing ever takes it out again.
source: https://github.com/kubernetes-sigs/karpenter/issues/3176
# The same late write can erase the provider ID of a claim that has launched. That stops provisioning only until the
# claim's next update, a minute at most.
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
bounds: {pauses: 1, staleReads: 0, faults: {noCapacity: 1}}
check: [state-syncs, pods-scheduled]
expect: {state-syncs: violated, pods-scheduled: violated}
variants:
  static-pool:
    description: The pool is static, as in the report. It also stays a node short, since it counts the lost claim.
    replicas: {NodePool/default: 1, Deployment/web: 0}
    check: [state-syncs, {settles-at: {nodes: {default: 1}}}]
    expect: {state-syncs: violated, settles-at: violated}
  v1.12:
    description: Before v1.13, the informer comes back to the claim after a minute, and drops it.
    karpenter: v1.12
  fixed:
    description: After v1.14, a controller looks at each claim 15 seconds after its creation.
    karpenter: latest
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
