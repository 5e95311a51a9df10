# Never run on a real cluster: it is written from Kubernetes' documents, and tried with a stand-in for kubectl.
#
# Four idle pods on four machines, which share the volume under test. pfstest runs in the first, and starts its agents
# through kubectl exec. Build the image from the Containerfile, and put in its name, your claim and a user who may write there.
#
#   kubectl apply -f pods.yaml
#   kubectl rollout status statefulset/pfstest
#   kubectl exec pfstest-0 -- pfstest accept /mnt/test --out /tmp/out
#   kubectl cp pfstest-0:/tmp/out pfstest-out
#   kubectl delete -f pods.yaml
#
# The pods must be able to reach each other over TCP. If a network policy opens only some ports, give --ports.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: pfstest}
spec:
  replicas: 4 # PFSTEST_HOSTS and the role name the pods too
  serviceName: pfstest
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: pfstest}}
  template:
    metadata: {labels: {app: pfstest}}
    spec:
      serviceAccountName: pfstest
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      shareProcessNamespace: true # so that the pod's first process collects ranks that have ended
      terminationGracePeriodSeconds: 1
      affinity:
        podAntiAffinity: # Pods on one machine would share one client of the filesystem, and its cache.
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: pfstest}}}
      containers:
        - name: pfstest
          image: registry.example.org/pfstest
          command: [sleep, infinity]
          env:
            # -i carries the run's secret to the agent. Do not add -t, since a terminal would echo it.
            - {name: PFSTEST_LAUNCHER, value: "kubectl exec -i {host} -- {command}"}
            - {name: PFSTEST_HOSTS, value: "pfstest-[0-3]"}
            - {name: PFSTEST_LAUNCH_TIMEOUT, value: 1m}
          volumeMounts:
            - {name: test, mountPath: /mnt/test}
      volumes:
        - name: test
          persistentVolumeClaim: {claimName: under-test} # with the access mode ReadWriteMany
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: pfstest}
---
# kubectl in the first pod may run commands in these pods, and in no others.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: pfstest}
rules:
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [pfstest-0, pfstest-1, pfstest-2, pfstest-3]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/exec]
    resourceNames: [pfstest-0, pfstest-1, pfstest-2, pfstest-3]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: pfstest}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pfstest}
subjects:
  - {kind: ServiceAccount, name: pfstest}
