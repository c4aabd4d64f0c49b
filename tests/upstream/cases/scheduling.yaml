file: provisioning/scheduling/suite_test.go
specs: 190
stride: 6
passedOver:
  unmodelled: [1546, 4715, 4767, 4824, 4894, 4976, 5059, 5142, 5329, 5469, 5524, 5568]
  volumes: [3047, 3093, 3118, 3165, 3204, 3318, 3414, 3534, 3586, 3629, 3662, 3684, 3707, 3749, 3772, 3810, 3862, 3899, 3958]
  signals: [4498]
defaults: {judge: passes, pool: {require: [capacity In spot on-demand reserved]}}
cases:
  - line: 155
    spec: "should schedule unconstrained pods that don't have matching node selectors"
    pool: {require: [capacity In spot on-demand reserved], labels: {team: red}}
    pods: {a: {}}
    then: {where: {a: {team: red}}}
  - line: 214
    spec: "should use node selectors"
    pool: {require: [zone In z1 z2]}
    pods: {a: {select: {zone: z2}}}
    then: {where: {a: {zone: z2}}}
  - line: 273
    spec: "should schedule compatible requirements with Operator=Lt"
    pool: {require: [integer Lt 8]}
    pods: {a: {}}
    then: {where: {a: {integer: "2"}}}
  - line: 332
    spec: "should schedule compatible preferences and requirements with Operator=In"
    pods: {a: {require: [zone In z1 z2 z3 unknown], prefer: [[zone In z2 unknown]]}}
    then: {where: {a: {zone: z2}}}
  - line: 426
    spec: "should not schedule pods that have node selectors with restricted labels"
    pods: {a: {require: [host In test]}}
    then: {bound: {a: 0}}
  - line: 509
    spec: "should not schedule pods that have node selectors with In operator and undefined key"
    pods: {a: {require: [team In red]}}
    then: {bound: {a: 0}}
    control: {pool: {require: [team In red]}}
  - line: 568
    spec: "should not schedule pods that have node selectors with matching value and NotIn operator"
    pool: {require: [team In red]}
    pods: {a: {require: [team NotIn red]}}
    then: {bound: {a: 0}}
    control: {pool: {require: [team In blue]}}
  - line: 646
    spec: "should schedule incompatible pods to the different node"
    pool: {require: [team In red blue]}
    pods: {a: {require: [team In red]}, b: {require: [team In blue]}}
    then: {where: {a: {team: red}, b: {team: blue}}, hosts: {a b: 2}}
  - line: 717
    spec: "should not schedule if node selector outside of NodePool constraints"
    pool: {require: [zone In z1]}
    pods: {a: {select: {zone: z2}}}
    then: {bound: {a: 0}}
    control: {pool: {require: [zone In z2]}}
  - line: 777
    spec: "should not schedule incompatible preferences and requirements with Operator=NotIn"
    pods: {a: {require: [zone NotIn z1 z2 z3 unknown]}}
    then: {bound: {a: 0}}
    control: {pods: {a: {require: [zone NotIn z1 z2]}}}
  - line: 857
    spec: "should combine multidimensional node selectors, preferences and requirements"
    pods:
      a:
        select: {zone: z3, type: arm}
        require: [zone In z1 z3, type In default arm]
        prefer: [[zone NotIn unknown, type NotIn unknown]]
    then: {where: {a: {zone: z3, type: arm}}}
  - line: 953
    spec: "should not schedule pods that have node selectors with In operator and undefined key"
    repeats: 509
    pods: {a: {require: [team In red]}}
    then: {bound: {a: 0}}
  - line: 1012
    spec: "should not schedule pods that have node selectors with matching value and NotIn operator"
    repeats: 568
    pool: {require: [team In red]}
    pods: {a: {require: [team NotIn red]}}
    then: {bound: {a: 0}}
  - line: 1090
    spec: "should schedule incompatible pods to the different node"
    repeats: 646
    pool: {require: [team In red blue]}
    pods: {a: {require: [team In red]}, b: {require: [team In blue]}}
    then: {where: {a: {team: red}, b: {team: blue}}, hosts: {a b: 2}}
  - line: 1214
    spec: "should schedule even if preference is conflicting with requirement"
    pods: {a: {require: [zone In z3], prefer: [[zone NotIn z3]]}}
    then: {where: {a: {zone: z3}}}
  - line: 1327
    spec: "should exclude instance types that are not supported by the provider constraints (arch)"
    pool: {require: [arch In amd64]}
    pods: {a: {limits: {cpu: 14}}}
    then: {bound: {a: 0}}
    control: {pool: {}}
  - line: 1465
    spec: "should filter instance types that match labels"
    types:
      - {name: t0, cpu: 1, memory: 2, resources: {pods: 10}}
      - {name: t1, cpu: 2, memory: 4, resources: {pods: 20}}
      - {name: t2, cpu: 3, memory: 6, resources: {pods: 30}}
      - {name: t3, cpu: 4, memory: 8, resources: {pods: 40}}
      - {name: t4, cpu: 5, memory: 10, resources: {pods: 50}}
    pods: {a: {select: {size: large}}, b: {select: {size: small}}}
    then: {where: {a: {type: t4}, b: {type: t0}}}
  - line: 1574
    spec: "should schedule multiple small pods on the smallest possible instance type"
    pods: {a: {n: 5, requests: {memory: 10M}}}
    then: {bound: {a: 5}, hosts: {a: 1}, where: {a: {type: small}}}
  - line: 1683
    spec: "should not schedule pods that exceed every instance type's capacity"
    pods: {a: {requests: {memory: 2Ti}}}
    then: {bound: {a: 0}}
    control: {pods: {a: {requests: {memory: 2Gi}}}}
  - line: 1847
    spec: "should not launch a second node if there is an in-flight node that can support the pod (node selectors)"
    passes:
      - pods: {a: {limits: {cpu: 10m}, require: [zone In z2]}}
        then: {bound: {a: 1}}
      - pods: {b: {limits: {cpu: 10m}, require: [zone In z1 z2]}}
        then: {bound: {b: 1}, hosts: {a b: 1}}
      - pods: {c: {limits: {cpu: 10m}, require: [zone In z1 z3]}}
        then: {bound: {c: 1}, hosts: {a c: 2}}
  - line: 2018
    spec: "should assume pod will schedule to a tainted node with no taints"
    passes:
      - pods: {a: {limits: {cpu: 8}}}
        then: {bound: {a: 1}}
      - deletePodsIn: [z1, z2, z3]
        pods: {b: {}}
        then: {bound: {b: 1}, nodes: 1}
  - line: 2203
    spec: "should track daemonset usage separately so we know how many DS resources are remaining to be scheduled"
    passes:
      - pods: {agent: {kind: DaemonSet, requests: {cpu: 1, memory: 1Gi}}, a: {limits: {cpu: 8}}}
        then: {bound: {a: 1}}
      - deletePodsIn: [z1, z2, z3]
        startDaemons: true
        pods: {b: {limits: {cpu: 14.9}}}
        then: {bound: {b: 1}, nodes: 1}
  - line: 2593
    spec: "should schedule pods with the same host port to different nodes"
    pods: {a: {n: 2, port: 8080}}
    then: {hosts: {a: 2}}
  - line: 2788
    spec: "should not bind pods to nodes"
    passes:
      - {bind: false, pods: {a: {limits: {cpu: 10m}}}, then: {nodes: 1}}
      - {bind: false, pods: {b: {limits: {cpu: 10m}}}, then: {nodes: 1}}
  - line: 4061
    spec: "should re-schedule pods from a deleting node when pods are active"
    passes:
      - pods: {a: {kind: Pod, requests: {memory: 100M}}}
        then: {where: {a: {type: small}}}
      - deleting: claims
        then: {nodes: 2, everyNode: {type: small}}
  - line: 4262
    spec: "should not reschedule pods from a deleting node when pods are blocked due to fully blocking PDBs / 0 max unavailable"
    passes:
      - pods: {a: {requests: {memory: 100M}}}
        then: {where: {a: {type: small}}}
      - deleting: claims
        pdbs: [{app: a, maxUnavailable: 0}]
        then: {nodes: 1}
  - line: 5197
    spec: "should return appropriate pod error when no available instance types exist"
    passes:
      - pods: {a: {}}
        then: {bound: {a: 1}}
      - pool: {require: [capacity In spot on-demand reserved, type In missing]}
        pods: {b: {requests: {cpu: 32, memory: 256Gi}}}
        then: {bound: {b: 0}}
