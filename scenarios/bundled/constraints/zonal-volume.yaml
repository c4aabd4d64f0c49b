apiVersion: dovetail/v1
kind: Scenario
name: zonal-volume
description: >-
  A pool is narrowed to one zone, and a database is left without a node. Its volume was created in the other zone, and
  cannot follow it. Karpenter will not drift the old node for that reason, but expiry takes it all the same.
zones: [a, b]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
nodes:
  - {name: old, pool: default, instanceType: medium, zone: b, drifted: true, pods: [StatefulSet/db]}
events:
  - {expire: Node/old, when: settled}
bounds: {total: 1}
check: [pods-schedulable, pods-scheduled]
expect: {pods-schedulable: violated}
variants:
  both-zones:
    description: The pool keeps the volume's zone, and Karpenter launches the replacement there.
    patches:
      NodePool/default:
        spec:
          template:
            spec:
              requirements:
                - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                - {key: topology.kubernetes.io/zone, operator: In, values: [a, b]}
    check:
      - pods-schedulable
      - pods-scheduled
      - settles-at: {nodes: {default: 1}, pending: 0}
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
        - {key: topology.kubernetes.io/zone, operator: In, values: [a]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 1}}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
