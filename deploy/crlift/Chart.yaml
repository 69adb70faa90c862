apiVersion: v2
name: crlift
description: Carries custom resources safely from one operator version to the next. Install crlift-crds first.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
