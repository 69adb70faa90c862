# What every test starts with.
apiVersion: v1
kind: Namespace
metadata: {name: widgets}
---
# Version 2.0.0 removes this.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: widgets, name: widget-agent-config}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: widgets, name: widget-operator}
---
# The reconciler's own rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: widget-operator
  labels: {app.kubernetes.io/name: widget-operator}
rules:
- {apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch]}
- {apiGroups: [example.com], resources: [widgets/status], verbs: [patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widget-operator
  labels: {app.kubernetes.io/name: widget-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widget-operator}
subjects: [{kind: ServiceAccount, namespace: widgets, name: widget-operator}]
