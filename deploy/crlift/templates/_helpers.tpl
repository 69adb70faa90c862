{{/* Names are fixed: a cluster has one crlift, which finds its own objects by name. */}}

{{/* Takes (list $ name), or (list $ name namespace) for a namespaced object. */}}
{{- define "crlift.metadata" -}}
name: {{ index . 1 }}
{{- if gt (len .) 2 }}
namespace: {{ index . 2 | quote }}
{{- end }}
labels:
  {{- include "crlift.labels" (first .) | nindent 2 }}
{{- end }}

{{- define "crlift.labels" -}}
app.kubernetes.io/name: crlift
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes a component: serve or release. */}}
{{- define "crlift.selector" -}}
app.kubernetes.io/name: crlift
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes (list $ name account), and a namespace after them for a RoleBinding. */}}
{{- define "crlift.binding" -}}
{{- $kind := ternary "Role" "ClusterRole" (gt (len .) 3) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "crlift.metadata" (concat (slice . 0 2) (slice . 3)) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index . 1 }}}
subjects:
- {kind: ServiceAccount, name: {{ index . 2 }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* What all pods have in common. Takes (list $ component). */}}
{{- define "crlift.pod" -}}
{{- $values := (first .).Values -}}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
- maxSkew: 1
  topologyKey: kubernetes.io/hostname
  whenUnsatisfiable: ScheduleAnyway
  labelSelector:
    matchLabels:
      {{- include "crlift.selector" (last .) | nindent 6 }}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list $ component). The selector's labels win over podLabels. */}}
{{- define "crlift.podLabels" -}}
{{- $own := merge (include "crlift.selector" (last .) | fromYaml) (include "crlift.labels" (first .) | fromYaml) }}
{{- merge $own ((first .).Values.podLabels | default dict) | toYaml }}
{{- end }}

{{/* What all containers have in common. The image sets a user, so OpenShift may choose another. */}}
{{- define "crlift.container" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion | replace "+" "_" }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "crlift.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 90
livenessProbe:
  httpGet: {path: /healthz, port: health}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{- define "crlift.patchArgs" -}}
- --patches=/etc/crlift/patches/patches.yaml
- --crd=/etc/crlift/patches/crd.yaml
{{- with .Values.patches.to }}
- {{ print "--to=" . | quote }}
{{- end }}
{{- end }}

{{/*
The names of the PatchSets in patches.file, between spaces. For HCO's format it is that of the CRD.
It is empty for a malformed file, on which the init container then reports.
*/}}
{{- define "crlift.setNames" -}}
{{- $names := list }}
{{- range regexSplit "(?m)^---" .Values.patches.file -1 }}
{{- $document := fromYaml . }}
{{- if and (eq (toString $document.kind) "PatchSet") (kindIs "map" $document.metadata) }}
{{- $names = append $names (toString $document.metadata.name) }}
{{- end }}
{{- end }}
{{- if not $names }}
{{- $metadata := get (fromYaml .Values.patches.crd) "metadata" }}
{{- $names = list (kindIs "map" $metadata | ternary $metadata dict).name }}
{{- end }}
{{- range $names }}{{ if regexMatch "^[a-z0-9-]+[.][a-z0-9.-]+$" (toString .) }} {{ . }}{{ end }}{{ end }}
{{- end }}

{{/* The names of the Conversions in patches.file, between spaces. */}}
{{- define "crlift.conversionNames" -}}
{{- range regexSplit "(?m)^---" .Values.patches.file -1 }}
{{- $document := fromYaml . }}
{{- if and (eq (toString $document.kind) "Conversion") (kindIs "map" $document.metadata) }}
{{- if regexMatch "^[a-z0-9-]+[.][a-z0-9.-]+$" (toString $document.metadata.name) }} {{ $document.metadata.name }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
