# A launcher in a namespace of its own. See docs/operations/runners.md.
#   kubectl apply -f kubernetes.yaml
#   kubectl -n pacegate-jobs create secret generic launcher --from-file=token=FILE
apiVersion: v1
kind: Namespace
metadata: {name: pacegate-jobs}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: launcher, namespace: pacegate-jobs}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: launcher, namespace: pacegate-jobs}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, list, patch, delete]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: launcher, namespace: pacegate-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: launcher}
subjects: [{kind: ServiceAccount, name: launcher, namespace: pacegate-jobs}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: launcher, namespace: pacegate-jobs}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: pacegate-launcher}}
  template:
    metadata: {labels: {app: pacegate-launcher}}
    spec:
      serviceAccountName: launcher
      terminationGracePeriodSeconds: 5  # no need to drain: the next launcher adopts the jobs
      containers:
        - name: launcher
          image: YOUR-RUNNER-IMAGE  # built from runner.Containerfile
          command: [/opt/pacegate/bin/pacegate, runner, --kubernetes]
          args:
            - --server=https://pacegate.example.org
            - --runner-image=YOUR-RUNNER-IMAGE
            - --cpu
            - --gpus=8xH100=NVIDIA-H100-80GB-HBM3
          env:
            - {name: PACEGATE_RUNNER_TOKEN, valueFrom: {secretKeyRef: {name: launcher, key: token}}}
