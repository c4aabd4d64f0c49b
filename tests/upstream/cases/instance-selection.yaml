# 0.207374 is the price of the cheapest assorted types, which have 1 CPU and 1 GiB.
file: provisioning/scheduling/instance_selection_test.go
specs: 36
stride: 6
defaults: {judge: passes, types: [assorted], pool: {require: [capacity In spot on-demand, arch In arm64 amd64]}}
cases:
  - line: 82
    spec: "should schedule on one of the cheapest instances"
    pods: {a: {}}
    then: {bound: {a: 1}, price: 0.207374}
  - line: 161
    spec: "should schedule on one of the cheapest instances (pod os = windows)"
    pods: {a: {require: [os In windows]}}
    then: {bound: {a: 1}, price: 0.207374, offered: {os: windows}}
  - line: 243
    spec: "should schedule on one of the cheapest instances (prov ct = spot)"
    pool: {require: [capacity In spot]}
    pods: {a: {}}
    then: {bound: {a: 1}, price: 0.207374, offered: {capacity: spot}}
  - line: 362
    spec: "should schedule on one of the cheapest instances (prov = spot/test-zone-2, pod = amd64/linux)"
    pool: {require: [arch In amd64, os In linux]}
    pods: {a: {require: [capacity In spot, zone In z2]}}
    then: {bound: {a: 1}, price: 0.207374, offered: {capacity: spot, zone: z2, os: linux, arch: amd64}}
  - line: 563
    spec: "should schedule on cheaper on-demand instance even when spot price ordering would place other instance types first"
    types:
      - {name: t1, cpu: 1, memory: 1, price: 1.0, spotPrice: 0.2}
      - {name: t2, cpu: 1, memory: 1, price: 1.3, spotPrice: 0.1}
    pool: {require: [capacity In on-demand]}
    pods: {a: {}}
    then: {where: {a: {type: t1}}}
  - line: 1029
    spec: "should schedule considering the max of the minValues of In and NotIn operators in the instance-type requirements"
    types:
      - {name: t1, cpu: 1, memory: 1, arch: arm64, price: 0.52}
      - {name: t2, cpu: 2, memory: 2, arch: arm64, price: 1.0}
      - {name: t3, cpu: 4, memory: 4, arch: arm64, price: 1.2}
    pool: {require: [type In t1 t2 t3 min=1, type NotIn t3 min=2]}
    pods: {a: {n: 2, requests: {cpu: 0.9, memory: 0.9Gi}}}
    then: {hosts: {a: 2}, offered: {type: t1 t2}}
