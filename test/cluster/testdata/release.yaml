apiVersion: crlift.dev/v1alpha1
kind: Release
metadata: {namespace: widgets, name: widgets}
spec:
  version: 2.0.0
  serviceAccountName: upgrader
  self:
    crds: {repository: "$REPOSITORY", name: crlift-crds, version: $VERSION, namespace: crlift-system}
    chart: {repository: "$REPOSITORY", name: crlift, version: $VERSION, namespace: crlift-system}
  phases:
  - name: operator
    steps: [{name: operator, manifests: {path: operator.yaml}}]
  workloads: [{name: Operator, kind: Deployment, objectName: widget-operator}]
