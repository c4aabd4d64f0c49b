apiVersion: dovetail/v1
kind: Scenario
description: Pods for thirty nodes arrive at a pool that is limited to twenty. It is too large to search, so simulate it.
manifests: [cluster.yaml]
replicas: {Deployment/web: 30}
patches:
  NodePool/default: {spec: {limits: {cpu: null, nodes: 20}}}
check: [nodes-within-limit]
expect: {nodes-within-limit: violated}
