---
# crlift fills in these three, but may not create them: once they are deleted,
# a replica that is still running cannot bring them back.
# Without the annotation, AKS would hide some namespaces from the webhooks.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: crlift-patchsets
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
- name: patchsets.crlift.dev
  clientConfig:
    service: {name: crlift-webhook, namespace: "crlift-system", port: 443, path: /validate-patchset}
  rules:
  - apiGroups: [crlift.dev]
    apiVersions: [v1alpha1]
    resources: [patchsets]
    operations: [CREATE, UPDATE]
    scope: "*"
  - apiGroups: [crlift.dev]
    apiVersions: [v1alpha1]
    resources: [conversions]
    operations: [CREATE, UPDATE, DELETE]
    scope: "*"
  matchConditions:
  - name: not-terminating
    expression: >-
      oldObject == null || !has(oldObject.metadata.deletionTimestamp) ||
      request.resource.resource == 'conversions' && object != null && object.spec != oldObject.spec
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 30
  admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: crlift
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
  annotations: {admissions.enforcer/disabled: "true"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: crlift
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
  annotations: {admissions.enforcer/disabled: "true"}
---
# The controller acts as the account that a Release names. Without this policy,
# anyone who may write a Release could borrow any account of its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: releases.crlift.dev
spec:
  failurePolicy: Fail
  # One atomic value: with its defaults left out, a second field manager would conflict.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups: [crlift.dev]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [releases]
      scope: "*"
  matchConditions:
  # A terminating Release never runs, and the garbage collector must be able to let it go.
  - name: not-terminating
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  validations:
  - expression: >-
      authorizer.group('').resource('serviceaccounts').namespace(request.namespace)
      .name(object.spec.serviceAccountName).check('impersonate').allowed()
    messageExpression: >-
      request.userInfo.username + ' may not impersonate the service account ' + request.namespace + '/' +
      object.spec.serviceAccountName + ', which this Release acts as'
    message: writing a Release needs the right to impersonate its service account
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: releases.crlift.dev
spec:
  policyName: releases.crlift.dev
  validationActions: [Deny]
---
# crlift keeps its CA here. It may not create Secrets, since that would let it
# mint a token for any account of its namespace.
apiVersion: v1
kind: Secret
metadata:
  name: crlift-ca
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crlift
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crlift
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
rules:
- {apiGroups: [crlift.dev], resources: [patchsets, conversions], verbs: [get, list, watch]}
- {apiGroups: [crlift.dev], resources: [patchsets/status, conversions/status], verbs: [patch]}
- {apiGroups: [crlift.dev], resources: [releases], verbs: [list]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [crlift]
  verbs: [get, list, watch, update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [crlift, crlift-patchsets]
  verbs: [get, list, watch, update]
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crlift
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crlift}
subjects:
- {kind: ServiceAccount, name: crlift, namespace: "crlift-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crlift
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
rules:
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, watch, create, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [crlift], verbs: [get, update]}
- {apiGroups: [""], resources: [secrets], resourceNames: [crlift-ca], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crlift
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: crlift}
subjects:
- {kind: ServiceAccount, name: crlift, namespace: "crlift-system"}
---
# The Events of cluster-scoped objects, such as PatchSets, go to this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crlift-events
  namespace: "default"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
rules:
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crlift-events
  namespace: "default"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: crlift-events}
subjects:
- {kind: ServiceAccount, name: crlift, namespace: "crlift-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: crlift-webhook
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/component: serve
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crlift
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    # The webhooks fail closed, so an old pod goes only once a new one is ready.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: crlift
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        app.kubernetes.io/component: serve
        app.kubernetes.io/name: crlift
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: crlift
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: crlift
            app.kubernetes.io/component: serve
      containers:
      - name: serve
        command: [crlift]
        args:
        - serve
        - --namespace=crlift-system
        - --webhook-addr=:10250
        - --metrics-addr=:8080
        - --health-addr=:8081
        - --sweep-concurrency=16
        - --sweep-rate=0
        image: "crlift:0.1.0"
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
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
        ports:
        - {name: webhook, containerPort: 10250}
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crlift
  namespace: "crlift-system"
  labels:
    app.kubernetes.io/name: crlift
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: crlift
      app.kubernetes.io/component: serve
