# A pending pod brings about the NodeClaim that upstream creates by hand.
file: nodeclaim/lifecycle/launch_test.go
specs: 5
stride: 4
passedOver:
  internal: [105]
defaults: {judge: runs, pods: {web: {}}}
cases:
  - line: 38
    spec: "Launch / should launch an instance when a new NodeClaim is created"
    check: [one-instance-per-claim]
    then: {cel: "claims.size() == 1 && instances.size() == 1 && instances.all(i, claims.exists(c, c.name == i.claim))"}
---
file: nodeclaim/lifecycle/registration_test.go
specs: 27
stride: 4
passedOver:
  state: [216, 320, 347, 377, 435]
  internal: [616]
  unmodelled: [668, 697, 733, 762, 799, 834, 876, 917, 937, 957]
defaults: {judge: runs, pods: {web: {}}}
cases:
  - line: 86
    spec: "Registration / should match the nodeClaim to the Node when the Node comes online"
    then: {nodes: 1, cel: "claims.exists(c, c.registered && nodes.exists(n, n.name == c.node))"}
  - line: 245
    spec: "should sync the labels to the Node when the Node comes online"
    pool: {labels: {team: red, tier: front}}
    then: {cel: "nodes.exists(n, n.labels['team'] == 'red' && n.labels['tier'] == 'front' && n.pool == 'default')"}
  - line: 410
    spec: "should sync the startupTaints to the Node when the Node comes online, if node label do not sync taints is not present"
    pool:
      template:
        taints: [{key: one, value: v, effect: NoSchedule}, {key: two, value: v, effect: NoExecute}]
        startupTaints: &startup [{key: boot-one, value: v, effect: NoSchedule}, {key: boot-two, value: v, effect: NoExecute}]
    pods: {web: {spec: {tolerations: [{key: one, operator: Exists}, {key: two, operator: Exists}]}}}
    reaches: {cel: "claims.exists(c, c.registered) && nodes.exists(n, 'boot-one' in n.taints && 'boot-two' in n.taints)"}
  - line: 466
    spec: "should not re-sync the startupTaints to the Node when the startupTaints are removed"
    pool: {template: {startupTaints: *startup}}
    reaches: {cel: "nodes.exists(n, 'boot-one' in n.taints && 'boot-two' in n.taints)"}
    then: {nodes: 1, cel: "nodes.all(n, n.taints.size() == 0)"}
---
file: nodeclaim/lifecycle/initialization_test.go
specs: 11
stride: 4
defaults: {judge: runs, pods: {web: {requests: {cpu: 2, memory: 50Mi}}}}
cases:
  - line: 39
    spec: "Initialization / should consider the NodeClaim initialized when all initialization conditions are met"
    reaches: {cel: "claims.exists(c, c.registered && !c.initialized)"}
    then: {nodes: 1, cel: "claims.exists(c, c.registered && c.initialized)"}
  - line: 253
    spec: "should not consider the Node to be initialized when all requested resources aren't registered"
    note: The limit keeps the pool to one node.
    types: [{name: gpu, resources: {fake.com/vendor-a: 2}, actualAllocatable: {fake.com/vendor-a: 0}}]
    pool: {limits: {cpu: 4}}
    pods: {web: {requests: {cpu: 2, memory: 50Mi, fake.com/vendor-a: 1}, limits: {fake.com/vendor-a: 1}}}
    reaches: {cel: "claims.exists(c, c.registered) && nodes.exists(n, n.ready)"}
    always: {cel: "!claims.exists(c, c.initialized)"}
    fixed: The model initialized a node without waiting for the extended resources that its claim requests.
  - line: 508
    spec: "should not consider the Node to be initialized when all ephemeralTaints aren't removed"
    note: Of upstream's three passing taints, the cloud provider's is the one that outlasts NotReady.
    bootTaints: [{pool: default, key: node.cloudprovider.kubernetes.io/uninitialized, effect: NoSchedule}]
    reaches: {cel: "claims.exists(c, c.registered) && nodes.exists(n, n.ready && n.taints.size() > 0)"}
    always: {cel: "!claims.exists(c, c.initialized) || nodes.all(n, n.taints.size() == 0)"}
---
file: nodeclaim/lifecycle/liveness_test.go
specs: 10
stride: 4
passedOver:
  options: [188]
  time: [224, 264]
  internal: [304, 354, 403]
defaults: {judge: runs}
cases:
  - line: 45
    spec: "Liveness / should delete the nodeClaim when the Node hasn't registered past the registration timeout"
    pods: {web: {requests: {cpu: 2, memory: 50Mi, fake.com/vendor-a: 1}, limits: {fake.com/vendor-a: 1}}}
    faults: {neverRegisters: 1}
    reaches: {cel: "claims.exists(c, c.launched && !c.registered && c.deleting)"}
    then: {cel: "claims.all(c, c.registered)"}
---
file: nodeclaim/lifecycle/termination_test.go
specs: 13
stride: 4
passedOver:
  state: [308, 400]
  internal: [329, 350, 373]
defaults: {judge: runs, nodes: [{name: a, instanceType: gpu-a}], events: [delete: NodeClaim/a]}
cases:
  - line: 71
    spec: "Termination / should delete the node and the CloudProvider NodeClaim when NodeClaim deletion is triggered"
    reaches: {cel: "nodes.exists(n, n.deleting) && claims.size() == 1"}
    then: {gone: a, cel: instances.size() == 0}
  - line: 216
    spec: "should not remove the finalizer and terminate the NodeClaim if the cloudProvider instance is still around"
    reaches: {cel: "instances.exists(i, i.phase == 'stopping')"}
    always: {cel: instances.size() == 0 || claims.size() == 1}
