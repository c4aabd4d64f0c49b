# Drift starts the commands that upstream builds by hand.
file: disruption/queue_test.go
specs: 9
stride: 4
passedOver:
  time: [420]
defaults:
  judge: runs
  pods: {web: {}}
  nodes: [{name: a, instanceType: default, drifted: true, pods: [Deployment/web]}]
cases:
  - line: 89
    spec: "should keep nodes tainted when replacements haven't finished initialization"
    reaches: {cel: "claims.size() == 2 && claims.exists(c, !c.initialized)"}
    always:
      cel: claims.all(c, c.initialized) || nodes.exists(n, n.name == 'a' && 'karpenter.sh/disrupted' in n.taints)
  - line: 209
    spec: "should fully handle a command when replacements are initialized"
    reaches: {cel: "claims.exists(c, c.registered && !c.initialized)"}
    always: {cel: "!claims.exists(c, c.deleting) || claims.exists(c, c.name != 'a' && c.initialized)"}
    then: {gone: a, commands: 0}
