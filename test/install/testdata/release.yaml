apiVersion: crlift.dev/v1alpha1
kind: Release
metadata: {name: widgets, namespace: widgets}
spec:
  version: 2.0.0
  serviceAccountName: upgrader
  self:
    crds: {repository: "$REPOSITORY", name: crlift-crds, version: 9.0.0, namespace: upgrades}
    chart: {repository: "$REPOSITORY", name: crlift, version: 9.0.0, namespace: upgrades}
  phases:
  - name: crds
    steps: [{name: crds, manifests: {path: "$HERE/../example/v2/crd.yaml"}}]
  - name: operator
    steps: [{name: operator, manifests: {path: "$HERE/testdata/operator.yaml"}}]
  - name: migrate
    steps: [{name: patches, manifests: {path: "$HERE/testdata/patches.yaml"}}]
  workloads: [{name: Operator, kind: Deployment, objectName: operator}]
  nodes: {daemonSet: {name: agent}}
