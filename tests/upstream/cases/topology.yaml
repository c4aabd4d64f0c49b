file: provisioning/scheduling/topology_test.go
specs: 91
stride: 6
passedOver:
  state: [1267]
  volumes: [3060]
defaults: {judge: passes, pool: {require: [capacity Exists]}}
cases:
  - line: 58
    spec: "should ignore unknown topology keys"
    pods: {a: {spread: [{key: unknown}]}, b: {}}
    then: {bound: {a: 0, b: 1}}
  - line: 157
    spec: "should respect NodePool zonal constraints (subset) with requirements"
    pool: {require: [zone In z1 z2]}
    pods: {a: {n: 4, spread: [{key: zone}]}}
    then: {skew: {zone: [2, 2]}}
  - line: 308
    spec: "should only schedule to minimum domains if already violating max skew"
    passes:
      - pods: {a: {n: 9, requests: {cpu: 1.1}, spread: [{key: zone}]}}
        then: {skew: {zone: [3, 3, 3]}}
      - deletePodsIn: [z2, z3]
        pods: {b: {app: a, n: 3, requests: {cpu: 1.1}, spread: [{key: zone}]}}
        then: {skew: {zone: [1, 2, 3]}}
  - line: 482
    spec: "should respect minDomains constraints"
    pool: {require: [zone In z1 z2]}
    pods: {a: {n: 3, spread: [{key: zone, minDomains: 3}]}}
    then: {skew: {zone: [1, 1]}}
  - line: 607
    spec: "balance multiple deployments with hostname topology spread & varying arch"
    pods:
      a: {n: 2, require: [arch In amd64], spread: [{key: host}]}
      b: {n: 2, require: [arch In arm64], spread: [{key: host}]}
    then: {bound: {a: 2, b: 2}, nodes: 4}
  - line: 780
    spec: "should match all pods when labelSelector is not specified"
    note: Upstream's pod never gets the constraint that the spec defines.
    pods: {a: {}}
    then: {skew: {capacity: [1]}}
  - line: 981
    spec: "should balance pods across NodePool requirements"
    pools:
      spot: {require: [capacity In spot, slice In 2 3 4 5]}
      steady: {require: [capacity In on-demand, slice In 1]}
    pods: {a: {n: 20, spread: [{key: slice}]}}
    then: {skew: {slice: [4, 4, 4, 4, 4], capacity: [4, 16]}}
  - line: 1336
    spec: "should balance pods across a label when discovered from the nodepool (NodeTaintsPolicy=ignore)"
    pools:
      open: {require: [capacity Exists, rack In foo]}
      tainted: {require: [capacity Exists, rack In bar], template: {taints: [{key: t, value: v, effect: NoSchedule}]}}
    pods: {a: {n: 2, spread: [{key: rack, nodeTaintsPolicy: Ignore}]}}
    then: {skew: {rack: [1]}}
  - line: 1662
    spec: "should spread pods while respecting both constraints"
    passes:
      - pods: {a: {n: 2, spread: &both [{key: capacity}, {key: zone}]}}
        then: {skewAtMost: {capacity: 1, zone: 1}}
      - pods: {b: {app: a, n: 3, spread: *both}}
        then: {skewAtMost: {capacity: 3, zone: 2}}
      - pods: {c: {app: a, n: 3, spread: *both}}
        then: {skewAtMost: {capacity: 5, zone: 4}}
      - pods: {d: {app: a, n: 11, spread: *both}}
        then: {skewAtMost: {capacity: 11, zone: 7}}
  - line: 1857
    spec: "should limit spread options by nodeSelector"
    pods:
      a: {n: 5, select: {capacity: spot}, spread: &soft [{key: capacity, whenUnsatisfiable: ScheduleAnyway}]}
      b: {app: a, n: 5, select: {capacity: on-demand}, spread: *soft}
    then: {skew: {capacity: [5, 5]}}
  - line: 2037
    spec: "should respect self pod affinity for first empty topology domain only (hostname)"
    passes:
      - pods: {a: {n: 10, near: {key: host, app: a}}}
        then: {bound: {a: 5}, hosts: {a: 1}}
      - pods: {b: {app: a, n: 10, near: {key: host, app: a}}}
        then: {bound: {b: 0}}
  - line: 2264
    spec: "should allow violation of preferred pod anti-affinity"
    pods: {a: {n: 3, spread: [{key: zone}]}, b: {n: 10, avoid: {key: zone, app: a}}}
    then: {bound: {b: 10}}
  - line: 2463
    spec: "should not violate pod anti-affinity on zone (inverse)"
    pods:
      a: {requests: {cpu: 2}, select: {zone: z1}, apart: {key: zone, app: d}}
      b: {requests: {cpu: 2}, select: {zone: z2}, apart: {key: zone, app: d}}
      c: {requests: {cpu: 2}, select: {zone: z3}, apart: {key: zone, app: d}}
      d: {}
    then: {bound: {a: 1, b: 1, c: 1, d: 0}}
  - line: 2710
    spec: "should not schedule pods with affinity to a non-existent pod"
    pods: {a: {n: 10, near: {key: zone, app: absent}}}
    then: {bound: {a: 0}}
    control: {pods: {a: {near: {key: zone, app: absent}}, absent: {select: {zone: z1}}}}
  - line: 2878
    spec: "should filter pod affinity topologies by namespace, matching pods namespace list"
    pods:
      crowd: {n: 10, spread: [{key: host}]}
      a: {namespace: other}
      b: {near: {key: host, app: a, namespaces: [other]}}
    then: {bound: {a: 1, b: 1}, hosts: {a b: 1}}
