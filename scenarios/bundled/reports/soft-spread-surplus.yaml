apiVersion: dovetail/v1
kind: Scenario
name: soft-spread-surplus
description: >-
  A node is launched and never used. Karpenter honours a preferred spread and launches a node for each replica, but
  kube-scheduler puts both on the first that is Ready.
source: https://github.com/aws/karpenter-provider-aws/issues/3577
zones: [a]
instanceTypes:
  - {name: medium, cpu: 4, memory: 16Gi, price: 0.2}
bounds: {total: 0}
check: [no-surplus-launch, pods-scheduled]
expect: {no-surplus-launch: violated}
variants:
  required-anti-affinity:
    description: A hard rule binds kube-scheduler too.
    patches:
      Deployment/web:
        spec:
          template:
            spec:
              affinity:
                podAntiAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
  no-spread:
    patches:
      Deployment/web: {spec: {template: {spec: {topologySpreadConstraints: null}}}}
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
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: web}}
      containers:
        - {name: app, image: app, resources: {requests: {cpu: 1}}}
