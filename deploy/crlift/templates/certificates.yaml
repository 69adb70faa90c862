{{- if not .Values.certManager.enabled }}
# crlift keeps its CA here. It may not create Secrets, since that would let it
# mint a token for any account of its namespace.
apiVersion: v1
kind: Secret
metadata:
  {{- include "crlift.metadata" (list . "crlift-ca" .Release.Namespace) | nindent 2 }}
{{- else }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "crlift.metadata" (list . "crlift-tls" .Release.Namespace) | nindent 2 }}
spec:
  secretName: crlift-tls
  {{- $host := regexReplaceAll ":[0-9]+$" (urlParse .Values.webhook.url).host "" | trimAll "[]" }}
  {{- $isAddress := regexMatch "^[0-9.]+$|:" $host }}
  dnsNames:
  - crlift-webhook.{{ .Release.Namespace }}.svc
  {{- if and $host (not $isAddress) }}
  - {{ quote $host }}
  {{- else if $isAddress }}
  ipAddresses: [{{ quote $host }}]
  {{- end }}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "crlift-issuer") | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "crlift.metadata" (list . "crlift-issuer" .Release.Namespace) | nindent 2 }}
spec:
  ca: {secretName: crlift-issuer}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "crlift.metadata" (list . "crlift-issuer" .Release.Namespace) | nindent 2 }}
spec:
  secretName: crlift-issuer
  commonName: crlift
  isCA: true
  duration: 87600h
  # With the same key, a renewed CA still vouches for the certificates in use.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: crlift-selfsigned}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "crlift.metadata" (list . "crlift-selfsigned" .Release.Namespace) | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
