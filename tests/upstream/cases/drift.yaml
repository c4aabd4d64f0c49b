# Upstream's nodes are not Consolidatable here, so these pools never consolidate.
file: disruption/drift_test.go
specs: 24
stride: 4
passedOver:
  signals: [79, 121]
  time: [569]
defaults: {judge: runs, types: [sizes], nodeType: c64m128, everyPool: {budget: 100%}}
cases:
  - line: 159
    spec: "should disrupt 3 nodes, taking into account commands in progress"
    sampled: 1
    pool: {budget: 30%}
    pods: {web: {n: 5, requests: {cpu: 1}}}
    nodes: [{name: a, count: 5, drifted: true, pods: [Deployment/web]}, {name: b, count: 5}]
    always:
      cel:
        - nodes.filter(n, 'karpenter.sh/disrupted' in n.taints && instances.exists(i, i.name == n.name && i.phase == 'running')).size() <= 3
        - claims.size() <= 10
    reaches: {cel: "claims.size() == 10 && claims.filter(c, c.deleting).size() == 3"}
    mended: A node stops counting towards the budget once its instance is shutting down, which upstream's spec never reaches.
  - line: 345
    spec: "should continue to the next drifted node if the first cannot reschedule all pods"
    note: The large pod fills a type that the pool no longer allows, where upstream overfills a node.
    types: [sizes, {name: retired, cpu: 151}]
    pool: {require: [type NotIn retired]}
    pods: {large: {requests: {cpu: 150}}, web: {requests: {cpu: 1}}}
    nodes:
      - {name: a, instanceType: retired, drifted: true, pods: [Deployment/large]}
      - {name: b, instanceType: c2m1, drifted: true, pods: [Deployment/web]}
    then: {nodes: 2, kept: a, gone: b}
  - line: 442
    spec: "should delete drifted nodes with the karpenter.sh/do-not-disrupt annotation set to false"
    pools: {default: {annotations: {karpenter.sh/do-not-disrupt: "false"}}, other: {}}
    pods: {web: {}}
    nodes: [{name: a, drifted: true, pods: [Deployment/web]}, {name: b, pool: other}]
    then: {nodes: 1, gone: a}
  - line: 599
    spec: "should drift nodes with pods that have an invalid do-not-disrupt annotation format"
    pods: {web: {annotations: {karpenter.sh/do-not-disrupt: invalid-format}}}
    nodes: [{name: a, drifted: true, pods: [Deployment/web]}, {name: b}]
    then: {nodes: 1, gone: a}
  - line: 752
    spec: "should delete drifted nodes"
    pods: {web: {}}
    nodes: [{name: a, drifted: true, pods: [Deployment/web]}, {name: b}]
    then: {nodes: 1, gone: a}
  - line: 920
    spec: "should untaint nodes when drift replacement fails"
    note: A shortage of capacity removes the replacement, where upstream deletes it.
    pods: {web: {}}
    nodes: [{name: a, drifted: true, pods: [Deployment/web]}]
    faults: {noCapacity: 1}
    check: [no-stuck-command, replace-before-delete]
    reaches: {cel: "commands.size() == 1 && claims.size() == 1 && !claims.exists(c, c.deleting)"}
    always:
      cel: commands.size() == 1 || claims.exists(c, c.name == 'a' && c.deleting) || !nodes.exists(n, 'karpenter.sh/disrupted' in n.taints)
---
# A closed budget keeps the drifted nodes in place.
file: nodeclaim/disruption/drift_test.go
specs: 19
stride: 4
passedOver:
  unmodelled: [116, 552]
  internal: [134, 151]
  state: [166, 178, 190, 498, 512]
defaults: {judge: runs, nodeType: default, everyPool: {budget: "0"}}
cases:
  - line: 62
    spec: "Drift / should detect drift"
    nodes: [{name: a}]
    events: [drift: Node/a]
    then: {cel: "claims.exists(c, c.drifted)"}
  - line: 198
    spec: "should remove the status condition from the nodeClaim if the nodeClaim is no longer drifted"
    note: The claim gets its condition from a requirement that is then withdrawn.
    nodes: [{name: a}]
    events:
      - patch: {NodePool/default: {spec: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}}}}}
      - {when: settled, patch: {NodePool/default: {spec: {template: {spec: {requirements: []}}}}}}
    reaches: {cel: "claims.exists(c, c.drifted)"}
    then: {kept: a, cel: "!claims.exists(c, c.drifted)"}
  - line: 358
    spec: "should return drifted only on NodeClaims that are drifted from an updated nodePool"
    types: [{name: "{os}", os: [linux, windows]}]
    pool: {require: [capacity In on-demand, os In linux windows]}
    nodes: [{name: a, instanceType: linux}, {name: b, instanceType: windows}]
    events:
      - when: settled
        patch:
          NodePool/default:
            spec:
              template:
                spec:
                  requirements:
                    - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                    - {key: kubernetes.io/os, operator: In, values: [linux]}
    always: {cel: "!claims.exists(c, c.name == 'a' && c.drifted)"}
    then: {cel: "claims.exists(c, c.name == 'b' && c.drifted)"}
