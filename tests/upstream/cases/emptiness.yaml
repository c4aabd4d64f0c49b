file: disruption/emptiness_test.go
specs: 26
stride: 4
passedOver:
  signals: [86]
  state: [405, 465]
  unmodelled: [808, 825, 849, 868, 886, 904]
defaults:
  judge: runs
  types: [sizes]
  nodeType: c1m1
  everyPool: {consolidationPolicy: WhenEmpty, consolidateAfter: 0s, budget: 100%}
cases:
  - line: 111
    spec: "should allow all empty nodes to be disrupted"
    sampled: 1
    nodes: [{name: a, count: 10}]
    reaches: {cel: "commands.exists(c, c.nodes.size() == 10)"}
    then: {nodes: 0}
  - line: 236
    spec: "should allow 2 nodes from each nodePool to be deleted"
    sampled: 1
    copies: 10
    pool: {consolidateAfter: 30s, budget: 50%}
    nodes: [{name: a, count: 3}]
    always: {cel: "commands.all(c, c.nodes.size() <= 20)"}
    reaches:
      cel:
        - claims.size() == 30 && commands.size() == 1 && commands.all(c, c.nodes.size() == 20)
        - claims.size() == 30 && pools.all(p, claims.filter(c, c.pool == p.name && c.deleting).size() == 2)
    mended: A node stops counting towards the budget once its instance is shutting down, which upstream's spec never reaches.
  - line: 419
    spec: "should ignore nodes with the karpenter.sh/do-not-disrupt annotation"
    pool: {annotations: {karpenter.sh/do-not-disrupt: "true"}}
    nodes: [{name: a, capacityType: spot}]
    always: {nodes: 1, kept: a}
    control: {pool: {}}
  - line: 479
    spec: "can delete multiple empty nodes"
    nodes: [{name: a, count: 2, capacityType: spot}]
    always: {cel: "commands.all(c, c.nodes.size() == 2)"}
    then: {nodes: 0}
  - line: 606
    spec: "will consider a node with terminating Deployment pods as empty"
    pods: {web: {n: 3}}
    nodes: [{name: a, pods: [Deployment/web, Deployment/web, Deployment/web]}]
    events: [scale: {Deployment/web: 0}]
    reaches: {cel: "commands.exists(c, c.reason == 'Empty') && pods.filter(p, p.deleting).size() == 3"}
    then: {nodes: 0}
