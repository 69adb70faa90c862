# What kubebuilder and cert-manager would make for the operator of docs/embedding.md.
apiVersion: v1
kind: Secret
metadata: {namespace: widgets, name: widget-operator-tls}
type: kubernetes.io/tls
data: {tls.crt: $CHAIN, tls.key: $KEY}
---
apiVersion: v1
kind: Service
metadata: {namespace: widgets, name: widget-operator}
spec:
  selector: {app.kubernetes.io/name: widget-operator}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: widget-operator
  labels: {app.kubernetes.io/name: widget-operator}
webhooks:
- name: mutate.crlift.example.com
  clientConfig:
    service: {namespace: widgets, name: widget-operator, path: /crlift/mutate}
    caBundle: $CHAIN
  rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}]
  reinvocationPolicy: IfNeeded
  sideEffects: None
  admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widget-operator
  labels: {app.kubernetes.io/name: widget-operator}
webhooks:
- name: validate.crlift.example.com
  clientConfig:
    service: {namespace: widgets, name: widget-operator, path: /crlift/validate}
    caBundle: $CHAIN
  rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE, UPDATE]}]
  sideEffects: None
  admissionReviewVersions: [v1]
---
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
      - name: operator
        image: $IMAGE
        command: [operator-embedded]
        readinessProbe:
          httpGet: {path: /readyz, port: 8081}
          periodSeconds: 5
          timeoutSeconds: 5
        volumeMounts: [{name: tls, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}]
      volumes: [{name: tls, secret: {secretName: widget-operator-tls}}]
