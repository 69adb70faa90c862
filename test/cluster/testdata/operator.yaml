apiVersion: apps/v1
kind: Deployment
metadata: {namespace: widgets, name: widget-operator}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: widget-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: widget-operator}
    spec:
      serviceAccountName: widget-operator
      containers:
      - {name: operator, image: $IMAGE, command: [$COMMAND]}
