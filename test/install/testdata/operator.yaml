apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: widgets, labels: {version: 2.0.0}}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec: {containers: [{name: main, image: example}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server, namespace: widgets, labels: {version: 2.0.0}}
spec:
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec: {containers: [{name: main, image: example}]}
