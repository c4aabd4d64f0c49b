# Where upstream asks only whether a node is a candidate, the node here is one that consolidation would otherwise take.
file: disruption/suite_test.go
specs: 58
stride: 4
passedOver:
  internal: [194, 755, 787, 808, 832, 857, 861, 869, 877, 896, 902]
  state: [598, 1678, 1762, 1781, 1805, 1822, 1839, 1856]
  signals: [1961, 1991, 2019, 2038, 2079]
  time: [2140]
defaults: {judge: runs, types: [sizes], nodeType: c64m128, pool: {consolidateAfter: 0s}}
cases:
  - line: 259
    spec: "should allow multiple replace operations to happen successively"
    note: A host port keeps the pods on separate nodes, where upstream gives each node its own label.
    sampled: 1
    pool: {budget: "3"}
    pods: {web: {n: 10, requests: {cpu: 100m, memory: 100Mi}, port: 80}}
    nodes: [{name: a, count: 10, drifted: true, pods: [Deployment/web]}]
    always: {cel: "commands.size() <= 3 && instances.filter(i, i.phase != 'stopping').size() <= 13"}
    reaches:
      cel:
        - claims.size() == 11 && nodes.filter(n, 'karpenter.sh/disrupted' in n.taints).size() == 1
        - claims.size() == 13 && commands.size() == 3
    mended: A node stops counting towards the budget once its instance is shutting down, which upstream's spec never reaches.
  - line: 625
    spec: "should add and remove taints from NodeClaims that fail to disrupt"
    note: A shortage of capacity removes the replacement, where upstream deletes it.
    types: [{name: current, price: 1.5}, {name: cheaper, price: 1.0}]
    pods: {web: {requests: {cpu: 100m, memory: 100Mi}}}
    nodes: [{name: a, instanceType: current, pods: [Deployment/web]}]
    faults: {noCapacity: 1}
    check: [no-stuck-command, replace-before-delete]
    reaches:
      cel: commands.size() == 1 && claims.size() == 1 && nodes.exists(n, 'karpenter.sh/disrupted' in n.taints) && !claims.exists(c, c.deleting)
    always:
      cel: commands.size() == 1 || claims.exists(c, c.name == 'a' && c.deleting) || !nodes.exists(n, n.name == 'a' && 'karpenter.sh/disrupted' in n.taints)
    mended: The assertion also took in a node that the provisioner adds. Upstream's spec runs no provisioner.
  - line: 929
    spec: "should not consider candidates that have do-not-disrupt pods scheduled and no terminationGracePeriod"
    pods: {web: {kind: Pod, annotations: &protected {karpenter.sh/do-not-disrupt: "true"}}}
    nodes: [{name: a, pods: [Pod/web]}]
    always: {commands: 0, kept: a}
    control: {pods: {web: {kind: Pod}}}
  - line: 995
    spec: "should not consider candidates that have do-not-disrupt daemonset pods scheduled"
    pods: {agent: {kind: DaemonSet, annotations: *protected}}
    nodes: [{name: a}]
    always: {commands: 0, kept: a}
    control: {pods: {agent: {kind: DaemonSet}}}
  - line: 1124
    spec: "should not consider candidates that have PDB-blocked pods scheduled with a terminationGracePeriod set for graceful disruption"
    pool: {consolidateAfter: 0s, template: {terminationGracePeriod: 300s}}
    pods: {web: {}}
    pdbs: [{app: web, maxUnavailable: 0}]
    nodes: [{name: a, pods: [Deployment/web]}]
    always: {commands: 0, kept: a}
    control: {pdbs: []}
  - line: 1253
    spec: "should consider candidates that have do-not-disrupt terminal pods"
    note: Both pods succeed. One of upstream's fails.
    pods: {one: {kind: Pod, annotations: *protected}, two: {kind: Pod, annotations: *protected}}
    nodes: [{name: a, pods: [Pod/one, Pod/two]}]
    events: [finish: Pod/one, finish: Pod/two]
    then: {gone: a}
    control: {events: []}
  - line: 1400
    spec: "should not consider candidates that have fully blocking PDBs on daemonset pods"
    pods: {agent: {kind: DaemonSet}}
    pdbs: [{app: agent, maxUnavailable: 0}]
    nodes: [{name: a}]
    always: {commands: 0, kept: a}
    control: {pdbs: []}
  - line: 1558
    spec: "should consider candidates that have fully blocking PDBs on terminal pods"
    note: Both pods succeed. One of upstream's fails.
    pods: {one: {kind: Pod, app: web}, two: {kind: Pod, app: web}}
    pdbs: [{app: web, maxUnavailable: 0}]
    nodes: [{name: a, pods: [Pod/one, Pod/two]}]
    events: [finish: Pod/one, finish: Pod/two]
    then: {gone: a}
    control: {events: []}
  - line: 1699
    spec: "should not consider candidates that are deleting"
    note: The budget opens only once the claim is deleting.
    pool: {consolidateAfter: 0s, budget: "0"}
    nodes: [{name: a}]
    events:
      - delete: NodeClaim/a
      - patch: {NodePool/default: {spec: {disruption: {budgets: [{nodes: "10"}]}}}}
    always: {commands: 0}
    control: {events: [patch: {NodePool/default: {spec: {disruption: {budgets: [{nodes: "10"}]}}}}]}
  - line: 1877
    spec: "should not consider candidates that are actively being processed in the queue"
    pool: {budget: "10"}
    pods: {web: {}}
    nodes: [{name: a, drifted: true, pods: [Deployment/web]}]
    reaches: {commands: 1}
    always: {cel: commands.size() <= 1 && claims.size() <= 2}
