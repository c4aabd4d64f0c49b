apiVersion: dovetail/v1
kind: Scenario
name: claim-outlives-node
description: >-
  A NodeClaim whose Node was force-deleted stays for ever, and pods wait for it. Its instance still runs, so it is not
  collected, and the provisioner takes it for a node that is booting.
source: https://github.com/kubernetes-sigs/karpenter/issues/2072
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: node-1, pool: default, instanceType: medium, pods: [Deployment/web]}
events:
  - {delete: Node/node-1, force: true}
  - restart: karpenter
bounds: {total: 0}
check: [no-leaked-instance, pods-scheduled]
expect: {no-leaked-instance: violated, pods-scheduled: violated}
variants:
  no-restart:
    description: Until a restart, the claim is still charged with the old pod. The new one does not fit, and gets a node.
    events: [{delete: Node/node-1, force: true}]
    expect: {no-leaked-instance: violated}
  finalizer-kept:
    description: An ordinary delete lets Karpenter terminate the instance and remove the claim.
    events: [{delete: Node/node-1}]
  claim-deleted-too:
    description: Deleting the NodeClaim afterwards mends it.
    events: [{delete: Node/node-1, force: true}, {delete: NodeClaim/node-1, when: settled}]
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
