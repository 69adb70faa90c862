# Upgrading crlift means granting its rights, so this account is an administrator.
apiVersion: v1
kind: ServiceAccount
metadata: {name: upgrader, namespace: widgets}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: upgrader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: upgrader, namespace: widgets}]
---
# This user may write Releases, but impersonate nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: author, namespace: widgets}
rules: [{apiGroups: [crlift.dev], resources: [releases], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: author, namespace: widgets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: author}
subjects: [{kind: User, name: author}]
