apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata:
  name: widgets.example.com
spec:
  version: 2.0.0
  unstamped: {version: 1.0.0}
  migrateAfter:
  - {kind: Deployment, namespace: widgets, name: operator, when: 'object.metadata.labels["version"] == to'}
  patches:
  - name: size-becomes-replicas
    semverRange: "<2.0.0"
    rename: {from: /spec/size, to: /spec/scale/replicas}
  pruneAfter:
  - {kind: Deployment, namespace: widgets, name: server, when: 'object.metadata.labels["version"] == to'}
  objectsToBeRemoved:
  - semverRange: "<2.0.0"
    groupVersionKind: {group: "", version: v1, kind: ConfigMap}
    objectKey: {namespace: widgets, name: agent}
  - semverRange: "<2.0.0"
    groupVersionKind: {group: "", version: v1, kind: ServiceAccount}
    objectKey: {namespace: widgets}
    matchLabels: {version: "${from}"}
  - semverRange: "<2.0.0"
    groupVersionKind: {group: rbac.authorization.k8s.io, version: v1, kind: ClusterRole}
    objectKey: {name: widget-agent}
  - semverRange: "<2.0.0"
    groupVersionKind: {group: apiextensions.k8s.io, version: v1, kind: CustomResourceDefinition}
    objectKey: {name: gadgets.example.com}
