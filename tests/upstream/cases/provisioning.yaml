file: provisioning/suite_test.go
specs: 110
stride: 6
passedOver:
  time: [119, 137, 177]
  internal: [259, 270]
  volumes: [1995, 2004, 2024, 2034, 2054, 2066, 2077, 2090, 2103, 2116, 2138, 2150, 2171, 2182, 2203, 2244, 2290, 2317, 2330, 2353]
  static: [2859]
  options: [3259, 3353]
defaults: {judge: passes}
cases:
  - line: 225
    spec: "should provision nodes"
    pods: {a: {}}
    then: {nodes: 1, bound: {a: 1}}
  - line: 283
    spec: "should ignore NodePools that are deleting"
    deleting: pools
    pods: {a: {}}
    then: {nodes: 0, bound: {a: 0}}
  - line: 336
    spec: "should provision nodes for pods with supported node selectors"
    passes:
      - pods:
          a: {select: {pool: default}}
          b: {select: {zone: z1}}
          c: {select: {type: default}}
          d: {select: {arch: arm64}}
          e: {select: {os: linux}}
        then: {bound: {a: 1, b: 1, c: 1, d: 1, e: 1}}
      - pods:
          f: {select: {pool: unknown}}
          g: {select: {zone: unknown}}
          h: {select: {type: unknown}}
          i: {select: {arch: unknown}}
          j: {select: {os: unknown}}
          k: {select: {capacity: unknown}}
          l: {select: {foo: bar}}
        then: {bound: {f: 0, g: 0, h: 0, i: 0, j: 0, k: 0, l: 0}}
  - line: 532
    spec: "should schedule based on the max resource requests of containers and initContainers with sidecar containers when initcontainer comes first"
    types: [{name: c10, cpu: 10, memory: 4}, {name: c11, cpu: 11, memory: 5}, {name: c12, cpu: 12, memory: 6}]
    pods:
      a:
        requests: {cpu: 6, memory: 2Gi}
        spec:
          initContainers:
            - {name: first, image: app, resources: {requests: {cpu: 10, memory: 4Gi}}}
            - {name: sidecar, image: app, restartPolicy: Always, resources: {requests: {cpu: 4.9, memory: 2.9Gi}}}
    then: {where: {a: {type: c11}}}
  - line: 782
    spec: "should partially schedule if limits would be exceeded"
    pool: {limits: {cpu: 3}}
    pods: {a: {n: 2, requests: {cpu: 1.5}, apart: {key: host, app: a}}}
    then: {bound: {a: 1}}
  - line: 956
    spec: "should account for daemonset hostports"
    pods:
      agent: {kind: DaemonSet, requests: {cpu: 2, memory: 2Gi}, port: 8080}
      a: {requests: {cpu: 1, memory: 1Gi}, port: 8080}
    then: {nodes: 0, bound: {a: 0}}
    control: {pods: {agent: {kind: DaemonSet, requests: {cpu: 2, memory: 2Gi}}, a: {port: 8080}}}
  - line: 1098
    spec: "should not schedule if combined max resources are too large for any node"
    pods:
      agent:
        kind: DaemonSet
        requests: {cpu: 1}
        limits: {cpu: 10000, memory: 1Gi}
        spec:
          initContainers:
            - {name: first, image: app, resources: {requests: {cpu: 1}, limits: {cpu: 10000, memory: 10000Gi}}}
      a: {}
    then: {bound: {a: 0}}
    control: {pods: {a: {}}}
  - line: 1219
    spec: "should account for daemonsets with a custom label nodeSelector that matches the nodepool"
    pool: {labels: {purpose: monitoring}}
    pods:
      agent: {kind: DaemonSet, requests: {cpu: 2, memory: 2Gi}, select: {purpose: monitoring}}
      a: {requests: {cpu: 1, memory: 1Gi}}
    then: {where: {a: {integer: "4"}}}
  - line: 1459
    spec: "should consider a daemonset schedulable with a PreferNoSchedule taint"
    pool: {template: {taints: [{key: test, effect: PreferNoSchedule}]}}
    pods:
      agent: {kind: DaemonSet, requests: {cpu: 2, memory: 2Gi}}
      a: {requests: {cpu: 1, memory: 1Gi}}
    then: {where: {a: {integer: "4"}}}
  - line: 1623
    spec: "should not label nodes with well-known labels from requirements"
    note: Upstream rules out only the value that the pool excludes. The spec's name asks for no such label at all.
    pool: {require: [foo In bar, node.kubernetes.io/windows-build NotIn test-value]}
    pods: {a: {}}
    then: {where: {a: {foo: bar, node.kubernetes.io/windows-build: none}}}
    fixed: The model drew a value for a well-known label that no instance type has.
  - line: 1840
    spec: "should create a nodeclaim request restricting instance types based on pod resource requests"
    pods: {a: {requests: {fake.com/vendor-a: 1}, limits: {fake.com/vendor-a: 1}}}
    then: {nodes: 1, bound: {a: 1}, offered: {type: gpu-a}}
  - line: 2389
    spec: "should not relax the final term"
    pool: {require: [zone In z1]}
    pods: {a: {require: [zone In invalid]}}
    then: {bound: {a: 0}}
    control: {pods: {a: {require: [zone In z1]}}}
  - line: 2487
    spec: "should tolerate PreferNoSchedule taint only after trying to relax Affinity terms"
    pool: {template: {taints: [{key: foo, value: bar, effect: PreferNoSchedule}]}}
    pods: {a: {prefer: [[zone In invalid], [type In invalid]]}}
    then: {bound: {a: 1}, taints: [foo]}
  - line: 2773
    spec: "should schedule to an explicitly selected NodePool"
    pools: {first: {}, middle: {}, other: {}}
    note: Upstream's two pools have random names. With three, neither order of names picks the right one by chance.
    pods: {a: {select: {pool: middle}}}
    then: {where: {a: {pool: middle}}}
  - line: 2911
    spec: "should not schedule when minValues requirement is not met"
    types: [{name: t1, arch: arm64, price: 0.52}, {name: t2, arch: arm64, price: 0.52}]
    pool: {require: [type In t1 t2 t3 min=3]}
    pods: {a: {requests: {cpu: 0.9, memory: 0.9Gi}}}
    then: {bound: {a: 0}}
    control: {pool: {require: [type In t1 t2 t3 min=2]}}
