# The service, on a PostgreSQL of yours. The image is built from service.Containerfile. See docs/operations/deployment.md.
apiVersion: v1
kind: Namespace
metadata: {name: pacegate, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: pacegate}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: pacegate-web}}
  template:
    metadata: {labels: {app: pacegate-web}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: data, emptyDir: {}}, {name: tmp, emptyDir: {}}]
      initContainers:
        - &web
          name: migrate  # concurrent migrations wait for each other
          image: YOUR-SERVICE-IMAGE
          args: [migrate]
          envFrom: [{secretRef: {name: pacegate}}]
          volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
          resources: {requests: {cpu: 100m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      containers:
        - <<: *web
          name: web
          args: [web]
          ports: [{name: http, containerPort: 8000}]
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {tcpSocket: {port: http}, initialDelaySeconds: 30}  # a restart would not fix the database
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}  # until the Service has stopped sending requests
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: pacegate}
spec:
  replicas: 1
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: pacegate-worker}}
  template:
    metadata: {labels: {app: pacegate-worker}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: data, emptyDir: {}}, {name: tmp, emptyDir: {}}]
      initContainers:
        - &worker
          name: migrate  # concurrent migrations wait for each other
          image: YOUR-SERVICE-IMAGE
          args: [migrate]
          envFrom: [{secretRef: {name: pacegate}}]
          volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
          resources: {requests: {cpu: 100m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      containers:
        - <<: *worker
          name: worker
          args: [worker]
---
apiVersion: v1
kind: Service
metadata: {name: pacegate, namespace: pacegate}
spec:
  selector: {app: pacegate-web}
  ports: [{name: http, port: 80, targetPort: http}]
