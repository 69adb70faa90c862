# A chart repository, and an account that may install from it.
apiVersion: v1
kind: Pod
metadata:
  namespace: widgets
  name: charts
  labels: {app.kubernetes.io/name: charts}
spec:
  containers:
  - name: files
    image: $IMAGE
    command: [files]
    readinessProbe:
      httpGet: {path: /index.yaml, port: 8080}
      timeoutSeconds: 5
    volumeMounts: [{name: charts, mountPath: /files}]
  volumes: [{name: charts, configMap: {name: charts}}]
---
apiVersion: v1
kind: Service
metadata: {namespace: widgets, name: charts}
spec:
  selector: {app.kubernetes.io/name: charts}
  ports: [{port: 8080}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: widgets, name: upgrader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widget-upgrader
  labels: {app.kubernetes.io/name: widget-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: widgets, name: upgrader}]
