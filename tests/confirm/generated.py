"""Small random scenarios that mix every feature that Karpenter reads. A seed always gives the same one."""

from random import Random

from dovetail.scenarios.errors import BadInput
from tests import storage, support

RELEASES = ("v1.8", "v1.9", "v1.10", "v1.11", "v1.12", "v1.13", "v1.14", "v1.14", "v1.14")
TYPES = [
    {"name": "small", "cpu": 2, "memory": "8Gi", "price": 0.1},
    {"name": "medium", "cpu": 4, "memory": "16Gi", "price": 0.19},
    {"name": "large", "cpu": 8, "memory": "32Gi", "price": 0.37},
]
ZONE, HOST, CAPACITY = "topology.kubernetes.io/zone", "kubernetes.io/hostname", "karpenter.sh/capacity-type"
TYPE = "node.kubernetes.io/instance-type"
PROTECTED = "karpenter.sh/do-not-disrupt"
READY_AFTER = "dovetail/ready-after"
FAULTS = ("restart", "writeError", "lostReply", "noCapacity", "launchError", "neverRegisters", "neverReady")


def generated(seed, releases=RELEASES):
    """Some draws contradict themselves, as when a node's pods do not fit. Those are drawn again."""
    random = Random(seed)
    while True:
        documents, keys = Draw(random, releases).scenario()
        try:
            return support.scenario(*documents, name=f"generated-{seed}", **keys)
        except BadInput:
            continue


def among(key, *values, operator="In"):
    return {"key": key, "operator": operator, "values": list(values)}


class Draw:
    def __init__(self, random, releases):
        self.random = random
        self.release = random.choice(releases)
        self.zones = self.one(["a"], ["a", "b"])

    def one(self, *options):
        return self.random.choice(options)

    def chance(self, share):
        return self.random.random() < share

    def some(self, share, **fields):
        """Each of the fields with this chance."""
        return {name: value for name, value in fields.items() if self.chance(share)}

    def scenario(self):
        pools = [self.pool(name) for name in ("default", "other")[: self.one(1, 1, 2)]]
        workloads = [self.workload(name) for name in ("web", "db", "api")[: self.one(1, 1, 2, 2, 3)]]
        daemons = [self.daemon()] if self.chance(0.35) else []
        budgets = [self.pdb(each["metadata"]["name"]) for each in workloads if self.chance(0.25)]
        volumes = self.volumes(workloads) if self.chance(0.35) else []
        nodes = self.nodes(pools, workloads)
        events = [self.event(pools, workloads, nodes) for _ in range(self.one(0, 1, 1, 2))]
        if daemons and self.chance(0.5):
            events.append(self.one({"apply": reference(*daemons)}, self.rollout(*daemons)))
        disks = self.some(0.3, resources={f"attachable-volumes-csi-{storage.EBS}": 1}) if volumes else {}
        faults = dict.fromkeys(self.random.choices(FAULTS, (3, 4, 3, 1, 1, 1, 1), k=self.one(1, 2)), 1)
        return [*pools, *workloads, *daemons, *budgets, *volumes], {
            "karpenter": self.release,
            "zones": self.zones,
            "instanceTypes": [each | disks for each in TYPES],
            "nodes": nodes,
            "events": [each | self.some(0.25, when="settled") for each in events],
            "bounds": {"pauses": 2, "staleReads": self.one(1, 2), "faults": faults, "total": 5},
            "featureGates": self.some(0.3, SpotToSpotConsolidation=True),
            "bootTaints": [{"pool": "default", "key": "booting", "effect": "NoSchedule"}] if self.chance(0.08) else [],
            "behaviors": self.some(0.2, collectInstances=True, rememberSoldOut=True),
        }

    def pool(self, name):
        requirements = [among(CAPACITY, *self.one(["on-demand"], ["on-demand"], ["spot"], ["spot", "on-demand"]))]
        if self.chance(0.3):
            requirements.append(among(TYPE, self.one("small", "large"), operator="NotIn") | self.some(0.2, minValues=2))
        if self.chance(0.15):
            requirements.append(self.one(among(ZONE, self.zones[-1]), among("disk", "ssd", "hdd")))
        template = {"requirements": requirements} | self.some(
            0.15,
            taints=[{"key": "team", "effect": self.one("NoSchedule", "PreferNoSchedule")}],
            startupTaints=[{"key": "starting", "effect": "NoSchedule"}],
            terminationGracePeriod=self.one("20s", "2m", "10m"),
        )
        budget = {"nodes": self.one("0", "1", "2", "50%", "100%")}
        budgets = [budget | self.some(0.3, reasons=[self.one("Empty", "Drifted", "Underutilized")])]
        if self.chance(0.15):
            budgets.append({"nodes": "0", "schedule": self.one("0 11 * * *", "0 15 * * *"), "duration": "2h"})
        disruption = self.some(0.5, budgets=budgets)
        if self.chance(0.15):
            spec = {"replicas": self.one(1, 2)} | self.some(0.4, limits={"nodes": self.one(2, 3)})
        else:
            disruption["consolidateAfter"] = self.one("0s", "0s", "0s", "5s", "30s", "10m", "Never")
            policies = ["WhenEmpty", "Balanced"] if self.release == "v1.14" else ["WhenEmpty"]
            disruption |= self.some(0.25, consolidationPolicy=self.one(*policies))
            limits = self.one({"cpu": self.one(4, 8, 12)}, {"nodes": self.one(1, 2, 3)}, {"memory": "32Gi"})
            spec = self.some(0.3, limits=limits, weight=self.one(10, 50))
        pool = support.pool(name, template=template, disruption=disruption, **spec)
        pool["spec"]["template"]["metadata"] = {"labels": {"tier": name}}
        return pool

    def workload(self, name):
        protection = self.one("true", "true", "5m")
        spec = self.constraints(name) | self.some(0.3, terminationGracePeriodSeconds=self.one(1, 90))
        spec |= self.some(0.5, tolerations=[{"key": "team", "operator": "Exists"}])
        spec |= {"cpu": self.one("500m", 1, 1, "1500m", 3)}
        spec["annotations"] = {PROTECTED: protection} if self.chance(0.12) else {}
        spec["annotations"] |= {READY_AFTER: self.one("30s", "Never")} if self.chance(0.1) else {}
        spec |= self.some(0.12, priorityClassName="system-cluster-critical")
        kind = self.one("Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "Job", "Pod")
        if kind == "Pod":
            return support.pod(name, **spec)
        workload = support.workload(name, kind=kind, replicas=self.one(1, 1, 2, 2, 3), **spec)
        body = workload["spec"]
        body["template"]["spec"]["containers"][0] |= self.some(0.1, ports=[{"containerPort": 80, "hostPort": 80}])
        if kind == "Job":
            body["template"]["spec"]["restartPolicy"] = "Never"
            body = {"parallelism": body["replicas"], "template": body["template"]} | self.some(0.3, backoffLimit=0)
            return workload | {"apiVersion": "batch/v1", "spec": body}
        if kind == "Deployment":
            surge = {"rollingUpdate": {"maxSurge": self.one(0, 1), "maxUnavailable": 1}}
            body |= self.some(0.4, strategy=self.one(surge, {"type": "Recreate"}))
        else:
            body |= self.some(0.5, podManagementPolicy="Parallel")
        return workload

    def constraints(self, name):
        key, own = self.one(ZONE, HOST), {"matchLabels": {"app": name}}
        term = {"topologyKey": key, "labelSelector": self.one(own, own, {"matchLabels": {"app": "web"}})}
        spread = {"maxSkew": 1, "whenUnsatisfiable": self.one("DoNotSchedule", "ScheduleAnyway")} | term
        wish = {"weight": 1, "preference": {"matchExpressions": [among(ZONE, self.zones[-1])]}}
        required, preferred = (f"{each}DuringSchedulingIgnoredDuringExecution" for each in ("required", "preferred"))
        selector = self.one({ZONE: self.zones[-1]}, {"tier": "default"}, {TYPE: "medium"}, {CAPACITY: "on-demand"})
        either = [
            {"matchExpressions": [each]} for each in (among("disk", "ssd"), among(TYPE, "small", operator="NotIn"))
        ]
        options = (
            {"nodeSelector": selector},
            {"topologySpreadConstraints": [spread]},
            {"topologySpreadConstraints": [spread]},
            {"affinity": {"podAntiAffinity": {required: [term]}}},
            {"affinity": {"podAntiAffinity": {preferred: [{"weight": 1, "podAffinityTerm": term}]}}},
            {"affinity": {"podAffinity": {required: [term]}}},
            {"affinity": {"nodeAffinity": {preferred: [wish]}}},
            {"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": either}}}},
        )
        return self.one(*options) if self.chance(0.5) else {}

    def daemon(self):
        spec = self.some(0.4, tolerations=[{"operator": "Exists"}], nodeSelector={"tier": "default"})
        spec |= self.some(0.4, priorityClassName="system-node-critical")
        return support.workload("agent", kind="DaemonSet", cpu=self.one("100m", "600m"), **spec)

    def volumes(self, workloads):
        """Gives some of the workloads volumes, and returns what those need."""
        terms = self.one([], [self.zones[-1:]], [[each] for each in self.zones])
        waits = "WaitForFirstConsumer"
        mode, documents = self.one(waits, waits, waits, "Immediate"), []
        for each in self.random.sample(workloads, self.one(1, len(workloads))):
            name, pod = f"{each['metadata']['name']}-data", each["spec"].get("template", each)["spec"]
            if each["kind"] == "StatefulSet":
                each.update(storage.with_claim_template(each))
            elif replicas(each) > 1 or self.chance(0.3):
                pod.update(storage.scratch("scratch"))
                # An ephemeral volume that binds at once is not modelled.
                mode = waits
            else:
                pod.update(storage.mounts(name))
                documents += self.one(storage.bound_claim(self.one(*self.zones), name), [storage.claim(name)])
        return [storage.storage_class(*terms, mode=mode), *documents]

    def pdb(self, app):
        return support.pdb(app, **self.one({"maxUnavailable": self.one(0, 1, 1)}, {"minAvailable": self.one(1, "50%")}))

    def nodes(self, pools, workloads):
        nodes = [
            support.node(
                f"n{index}",
                pool=self.one(*pools)["metadata"]["name"],
                instanceType=self.one("small", "medium", "medium", "large"),
                zone=self.one(*self.zones),
                drifted=self.chance(0.2),
            )
            for index in range(self.one(0, 1, 1, 2, 2, 3))
        ]
        if nodes and self.chance(0.1):
            del nodes[0]["pool"], nodes[0]["drifted"]
        for each in workloads if nodes else ():
            for _ in range(replicas(each) - self.chance(0.25)):
                self.one(*nodes)["pods"].append(reference(each))
        return nodes

    def event(self, pools, workloads, nodes):
        pool, workload = self.one(*pools), self.one(*workloads)
        change = self.one(
            {"template": {"metadata": {"labels": {"edition": "2"}}}},
            {"template": {"spec": {"requirements": [among(TYPE, "small", "large")]}}},
            {"disruption": {"budgets": [{"nodes": self.one("0", "100%")}]}},
            {"replicas": self.one(0, 1, 3)} if "replicas" in pool["spec"] else {"limits": {"cpu": self.one(2, 16)}},
        )
        options = [
            {"patch": {reference(pool): {"spec": change}}},
            {"patch": {reference(pool): {"spec": change}}},
            {"delete": reference(self.one(pool, workload))},
            {"restart": "karpenter"},
            {"clock": "2024-01-01T13:01"},
            {"startFault": {"noCapacity": {"instanceType": self.one("small", "medium")}}},
            {"startFault": {self.one("writeError", "lostReply"): {"verb": "patch", "kind": "Node"}}},
        ]
        if workload["kind"] in ("Pod", "Job"):
            options += [{"finish": reference(workload)}] * 2
        else:
            options += [self.rollout(workload)] * 5 + [{"scale": {reference(workload): count}} for count in (0, 3)]
        if nodes:
            name = self.one(*nodes)["name"]
            options += [{verb: f"Node/{name}"} for verb in ("drift", "expire", "interrupt", "notReady")]
            options.append({"delete": f"{self.one('Node', 'NodeClaim')}/{name}"} | self.some(0.2, force=True))
            mark = self.one({"spec": {"unschedulable": True}}, {"metadata": {"annotations": {PROTECTED: "true"}}})
            options.append({"patch": {f"Node/{name}": mark}})
        return self.one(*options)

    def rollout(self, workload):
        container = {"name": "app", "image": "next"} | self.some(0.5, resources={"requests": {"cpu": "1200m"}})
        return {"patch": {reference(workload): {"spec": {"template": {"spec": {"containers": [container]}}}}}}


def replicas(manifest):
    return manifest["spec"].get("replicas", manifest["spec"].get("parallelism", 1))


def reference(manifest):
    return f"{manifest['kind']}/{manifest['metadata']['name']}"
