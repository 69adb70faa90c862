---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crlift-release
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crlift-release
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
rules:
- {apiGroups: [crlift.dev], resources: [releases], verbs: [get, list, watch]}
- {apiGroups: [crlift.dev], resources: [releases/status], verbs: [patch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
# Every step acts as the account that its Release names.
- {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
# To report on workloads and nodes.
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crlift-release
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crlift-release}
subjects:
- {kind: ServiceAccount, name: crlift-release, namespace: "crlift-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crlift-release
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [crlift-release], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crlift-release
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: crlift-release}
subjects:
- {kind: ServiceAccount, name: crlift-release, namespace: "crlift-system"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crlift-release
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: crlift
      app.kubernetes.io/component: release
  template:
    metadata:
      labels:
        app.kubernetes.io/component: release
        app.kubernetes.io/name: crlift
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: crlift-release
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: crlift
            app.kubernetes.io/component: release
      containers:
      - name: release
        command: [crlift-release]
        args:
        - --namespace=crlift-system
        - --metrics-addr=:8080
        - --health-addr=:8081
        image: "crlift:0.1.0"
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 90
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 256Mi
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
