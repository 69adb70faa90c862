apiVersion: v2
name: crlift-crds
description: The PatchSet and Release CRDs of crlift
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
