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
