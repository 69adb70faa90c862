{{- if .Values.release.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "crlift.metadata" (list . "crlift-release" .Release.Namespace) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "crlift.metadata" (list . "crlift-release") | nindent 2 }}
rules:
- {apiGroups: [crlift.dev], resources: [releases], verbs: [get, list, watch]}
- {apiGroups: [crlift.dev], resources: [releases/status], verbs: [patch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
# Every step acts as the account that its Release names.
- {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
# To report on workloads and nodes.
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
{{- if .Values.metrics.secure }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
---
{{ include "crlift.binding" (list . "crlift-release" "crlift-release") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "crlift.metadata" (list . "crlift-release" .Release.Namespace) | nindent 2 }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [crlift-release], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
{{ include "crlift.binding" (list . "crlift-release" "crlift-release" .Release.Namespace) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crlift.metadata" (list . "crlift-release" .Release.Namespace) | nindent 2 }}
spec:
  replicas: {{ .Values.release.replicas }}
  selector:
    matchLabels:
      {{- include "crlift.selector" "release" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "crlift.podLabels" (list . "release") | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: crlift-release
      terminationGracePeriodSeconds: 60
      {{- include "crlift.pod" (list . "release") | nindent 6 }}
      containers:
      - name: release
        command: [crlift-release]
        args:
        - --namespace={{ .Release.Namespace }}
        - --metrics-addr=:8080
        - --health-addr=:8081
        {{- if .Values.metrics.secure }}
        - --metrics-secure
        {{- end }}
        {{- with .Values.release.env }}
        env:
          {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- include "crlift.container" . | nindent 8 }}
        {{- include "crlift.probes" . | nindent 8 }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        resources:
          {{- toYaml .Values.release.resources | nindent 10 }}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
{{- end }}
