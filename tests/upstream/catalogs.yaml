# The instance types of upstream's fake provider (pkg/cloudprovider/fake). cases.py adds what that provider derives.
default:
  - {name: default}
  - {name: small, cpu: 2, memory: 2}
  - {name: gpu-a, resources: {fake.com/vendor-a: 2}}
  - {name: gpu-b, resources: {fake.com/vendor-b: 2}}
  - {name: arm, cpu: 16, memory: 128, arch: arm64}
  - {name: one-pod, resources: {pods: 1}}
# A list of values stands for one type with each.
assorted:
  - name: c{cpu}m{memory}-{arch}-{os}
    cpu: [1, 2, 4, 8, 16, 32, 64]
    memory: [1, 2, 4, 8, 16, 32, 64, 128]
    arch: [amd64, arm64]
    os: [linux, windows]
# The assorted sizes, for cases that never mention an architecture or an operating system.
sizes:
  - {name: "c{cpu}m{memory}", cpu: [1, 2, 4, 8, 16, 32, 64], memory: [1, 2, 4, 8, 16, 32, 64, 128]}
