file: node/termination/suite_test.go
specs: 31
stride: 4
passedOver:
  time: [845]
  volumes: [874, 900, 943]
  signals: [975, 989, 1003]
defaults: {judge: runs, nodeType: default}
cases:
  - line: 112
    spec: "should delete nodes"
    nodes: [{name: a}]
    events: [delete: Node/a]
    then: {nodes: 0}
  - line: 152
    spec: "should delete nodeclaims associated with nodes"
    nodes: [{name: a}]
    events: [delete: Node/a]
    reaches: {cel: "instances.exists(i, i.phase == 'stopping') && nodes.size() == 1 && claims.exists(c, c.deleting)"}
    then: {gone: a}
  - line: 256
    spec: "should not evict pods that tolerate karpenter disruption taint with exists operator"
    pods:
      plain: {kind: Pod}
      tolerant: {kind: Pod, spec: {tolerations: [{key: karpenter.sh/disrupted, operator: Exists, effect: NoSchedule}]}}
    nodes: [{name: a, pods: [Pod/plain, Pod/tolerant]}]
    events: [delete: Node/a]
    reaches: {cel: "nodes.exists(n, n.name == 'a') && pods.exists(p, p.name == 'plain' && p.deleting)"}
    always: {cel: "!nodes.exists(n, n.name == 'a') || pods.exists(p, p.name == 'tolerant' && !p.deleting)"}
    then: {gone: a}
    mended: The assertion also took in a node that the provisioner adds. Upstream's spec runs no provisioner.
    control: {pods: {plain: {kind: Pod}, tolerant: {kind: Pod}}}
  - line: 368
    spec: "should fail to evict pods that violate a PDB"
    note: A second pod marks the moment at which the first is deleted from outside.
    pods: {guarded: {kind: Pod}, marker: {kind: Pod, select: {zone: nowhere}}}
    pdbs: [{app: guarded, minAvailable: 1}]
    nodes: [{name: a, pods: [Pod/guarded]}]
    events: [delete: Node/a, {apply: Pod/marker, when: settled}, delete: Pod/guarded]
    always:
      cel: pods.exists(p, p.name == 'marker') || nodes.exists(n, n.name == 'a') && pods.exists(p, p.name == 'guarded' && !p.deleting)
    then: {gone: a}
    mended: The assertion also took in a node that the provisioner adds. Upstream's spec runs no provisioner.
    control: {pdbs: []}
  - line: 564
    spec: "should not delete nodes until all pods are deleted"
    pods: {one: {kind: Pod}, two: {kind: Pod}}
    nodes: [{name: a, pods: [Pod/one, Pod/two]}]
    events: [delete: Node/a]
    reaches: {cel: "pods.filter(p, p.deleting).size() == 2"}
    always: {cel: "pods.size() == 0 || nodes.exists(n, n.name == 'a') && instances.exists(i, i.name == 'a' && i.phase == 'running')"}
    then: {gone: a}
    mended: The assertion also took in a node that the provisioner adds. Upstream's spec runs no provisioner.
  - line: 696
    spec: "should not evict a new pod with the same name using the old pod's eviction queue key"
    pods: {db: {kind: Pod}}
    nodes: [{name: a, pods: [Pod/db]}, {name: b}]
    events: [delete: Node/a, delete: Pod/db, {apply: Pod/db, when: settled}]
    always: {cel: "!pods.exists(p, p.node == 'b' && p.deleting)"}
    then: {gone: a, cel: "pods.exists(p, p.node == 'b')"}
---
file: node/termination/terminator/suite_test.go
specs: 13
stride: 4
passedOver:
  signals: [106, 110, 116, 123, 133, 146, 185, 193]
  internal: [163]
  time: [247]
defaults: {judge: runs, nodeType: default}
cases:
  - line: 222
    spec: "should not delete a pod with no nodeTerminationTime"
    note: The pod cannot be evicted, so only a forced delete could remove it.
    pods: {db: {kind: Pod, annotations: {karpenter.sh/do-not-disrupt: "true"}}}
    nodes: [{name: a, pods: [Pod/db]}]
    events: [delete: Node/a]
    reaches: {cel: "claims.exists(c, c.deleting)"}
    always: {cel: "pods.exists(p, !p.deleting)"}
    control: {pool: {template: {terminationGracePeriod: 300s}}}
