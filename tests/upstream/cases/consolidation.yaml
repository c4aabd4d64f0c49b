file: disruption/consolidation_test.go
specs: 90
stride: 4
passedOver:
  signals: [104, 114, 125, 137, 150, 163, 181, 209, 234, 292]
  unmodelled: [4816, 4887, 5147, 5165, 5192, 5246]
  options: [4952, 5017, 5100]
  static: [5269]
defaults:
  judge: runs
  types: [sizes]
  nodeType: c64m128
  everyPool: {consolidateAfter: 0s, budget: 100%}
  featureGates: {SpotToSpotConsolidation: true}
cases:
  - line: 366
    spec: "should only allow 3 empty nodes to be disrupted"
    sampled: 1
    pool: {budget: 30%}
    nodes: [{name: a, count: 10}]
    always: {cel: "commands.all(c, c.nodes.size() <= 3)"}
    reaches: {cel: "claims.size() == 10 && commands.size() == 1 && commands.all(c, c.nodes.size() == 3)"}
  - line: 411
    spec: "should allow no empty nodes to be disrupted"
    pool: {budget: 0%}
    nodes: [{name: a, count: 10}]
    always: {commands: 0, nodes: 10}
    control: {pool: {budget: 10%}, nodes: [{name: a}]}
  - line: 588
    spec: "should allow all nodes from each nodePool to be deleted"
    sampled: 1
    copies: 10
    nodes: [{name: a, count: 3}]
    reaches: {cel: "commands.exists(c, c.nodes.size() == 30)"}
    then: {nodes: 0}
  - line: 802
    spec: "should not mark multi node consolidated if the candidates can't be disrupted due to budgets with one nodepool"
    pool: {budget: 0%}
    pods: {web: {n: 10, requests: {cpu: 1}}}
    nodes: [{name: a, count: 10, pods: [Deployment/web]}]
    always: {commands: 0}
    control: {pool: {budget: 10%}, pods: {web: {}}, nodes: [{name: a, pods: [Deployment/web]}]}
  - line: 1006
    spec: "can replace node / if the candidate is on-demand node"
    pods: {web: {}}
    nodes: [{name: a, pods: [Deployment/web]}]
    always: {cel: "claims.all(c, !('c64m128' in c.types))"}
    then: {nodes: 1, gone: a}
  - line: 1247
    spec: "spot to spot consolidation should order the instance types by price before enforcing minimum flexibility."
    types: &ladder
      - {name: s1, price: 1.0}
      - {name: s2, price: 1.1}
      - {name: s3, price: 1.2}
      - {name: s4, price: 1.3}
      - {name: s5, price: 1.4}
      - {name: s6, price: 1.5}
      - {name: s7, price: 1.6}
      - {name: s8, price: 1.7}
      - {name: s9, price: 1.8}
      - {name: s10, price: 1.9}
      - {name: s11, price: 2.0}
      - {name: s12, price: 2.1}
      - {name: s13, price: 2.2}
      - {name: s14, price: 2.3}
      - {name: s15, price: 2.4}
      - {name: s16, price: 2.5}
      - {name: s17, price: 0.001}
      - {name: s18, price: 2.7}
    pods: {web: {}}
    nodes: [{name: a, instanceType: s18, capacityType: spot, pods: [Deployment/web]}]
    always: {cel: "claims.all(c, c.launched || c.types.size() == 15 && !c.types.exists(t, t in ['s15', 's16', 's18']))"}
    then: {nodes: 1, gone: a}
  - line: 1687
    spec: "Consolidation should fail if filterByPrice breaks the minimum requirement from the NodePools. / if the candidate is on-demand node"
    note: The node has the sixteenth cheapest type. Both of upstream's entries use the spot node.
    types: *ladder
    pool: {require: [type Exists min=16]}
    pods: {web: {}}
    nodes: [{name: a, instanceType: s15, capacityType: spot, pods: [Deployment/web]}]
    always: {cel: claims.size() == 1, kept: a}
    control: {pool: {require: [type Exists min=15]}}
  - line: 1980
    spec: "can replace nodes, PDB namespace must match / if the candidate is on-demand node"
    pods: {web: {}}
    pdbs: [{app: web, namespace: other, maxUnavailable: 0}]
    nodes: [{name: a, pods: [Deployment/web]}]
    then: {nodes: 1, gone: a}
    control: {pdbs: [{app: web, maxUnavailable: 0}]}
  - line: 2301
    spec: "won't replace on-demand node if on-demand replacement is more expensive"
    note: The node's own type is still on offer, at the same price.
    types: [{name: current, price: 0.5}, {name: other, price: 0.6, spotPrice: 0.2}]
    pool: {require: [capacity In on-demand]}
    pods: {web: {}}
    nodes: [{name: a, instanceType: current, pods: [Deployment/web]}]
    always: {cel: claims.size() == 1, kept: a}
    control: {pool: {}}
  - line: 2539
    spec: "can delete nodes, when non-Karpenter capacity can fit pods"
    pods: {web: {n: 3}}
    nodes:
      - {name: a, instanceType: c1m1, pods: [Deployment/web, Deployment/web, Deployment/web]}
      - {name: unmanaged, instanceType: c32m32, pool: null}
    then: {nodes: 1, gone: a, kept: unmanaged}
  - line: 2729
    spec: "does not consolidate nodes with karpenter.sh/do-not-disrupt set to true on pods when the NodePool's TerminationGracePeriod is not nil"
    nodeType: c1m1
    pool: {template: {terminationGracePeriod: 300s}}
    pods: {web: {n: 3, annotations: &protected {karpenter.sh/do-not-disrupt: "true"}}}
    nodes: [{name: a, pods: [Deployment/web, Deployment/web]}, {name: b, pods: [Deployment/web]}]
    always: {commands: 0, nodes: 2}
    control: {pods: {web: {n: 3}}}
  - line: 2916
    spec: "can delete nodes, considers invalid do-not-disrupt annotation format as not blocking"
    nodeType: c1m1
    pods: {web: {n: 2}, odd: {annotations: {karpenter.sh/do-not-disrupt: invalid-format}}}
    nodes: [{name: a, pods: [Deployment/web, Deployment/web]}, {name: b, pods: [Deployment/odd]}]
    then: {nodes: 1, gone: b, kept: a}
  - line: 3121
    spec: "should consolidate pods onto a destination node with consolidateAfter set to Never"
    nodeType: c1m1
    pools: {default: {}, still: {consolidateAfter: Never}}
    pods: {web: {}}
    nodes: [{name: a, pods: [Deployment/web]}, {name: b, pool: still}]
    then: {nodes: 1, gone: a, kept: b}
  - line: 3442
    spec: "won't delete nodes if it would make a non-pending pod go pending"
    note: The pods select their nodes by hostname, where upstream uses a label that the pool lacks.
    nodeType: c1m1
    pods: {left: {n: 2, select: {host: a}}, right: {select: {host: b}}}
    nodes: [{name: a, pods: [Deployment/left, Deployment/left]}, {name: b, pods: [Deployment/right]}]
    always: {nodes: 2, kept: [a, b]}
    control: {pods: {left: {n: 2}, right: {}}}
  - line: 3741
    spec: "should not consolidate if the action becomes invalid during the node TTL wait"
    note: The pod arrives at every moment, the wait for validation among them.
    pods: {late: {kind: Pod, annotations: *protected}}
    nodes: [{name: a}]
    events: [apply: Pod/late]
    reaches: {cel: "pods.exists(p, p.node == 'a')"}
    always: {cel: "!pods.exists(p, p.node == 'a') || commands.size() == 0 && !claims.exists(c, c.deleting)"}
  - line: 3895
    spec: "should not delete node if pods schedule with a blocking PDB during the TTL wait"
    note: The guarded pods arrive at every moment. Upstream checks only that both nodes last through the wait.
    sampled: 8
    pods: {plain: {n: 2}, guarded: {n: 2}}
    pdbs: [{app: guarded, maxUnavailable: 0}]
    nodes: [{name: a, count: 2, pods: [Deployment/plain]}]
    events: [apply: Deployment/guarded]
    reaches: {cel: "pods.exists(p, p.owner == 'Deployment/guarded' && p.node in ['a-1', 'a-2'])"}
    always: {cel: "pods.all(p, p.owner != 'Deployment/guarded' || !commands.exists(c, p.node in c.nodes))"}
  - line: 4166
    spec: "should wait for the node TTL for non-empty nodes before consolidating (multi-node) / if the candidate is on-demand node"
    note: The first entry uses the spot nodes, whatever its name says. The length of the wait is not checked.
    pods: {web: {n: 3}}
    nodes:
      - {name: a, capacityType: spot, pods: [Deployment/web, Deployment/web]}
      - {name: b, capacityType: spot, pods: [Deployment/web]}
    always: {cel: "commands.all(c, c.nodes.size() == 2)"}
    then: {nodes: 1, gone: [a, b]}
  - line: 4525
    spec: "can replace node maintaining zonal topology spread"
    note: The two cheap nodes have the cheapest type that holds their pod.
    pods: {web: {n: 3, requests: {cpu: 1}, spread: [{key: zone}]}}
    nodes:
      - {name: a, zone: z1, instanceType: c2m1, pods: [Deployment/web]}
      - {name: b, zone: z2, pods: [Deployment/web]}
      - {name: c, zone: z3, instanceType: c2m1, pods: [Deployment/web]}
    then:
      nodes: 3
      gone: b
      cel: "['z1', 'z2', 'z3'].all(z, pods.exists(p, nodes.exists(n, n.name == p.node && n.zone == z)))"
