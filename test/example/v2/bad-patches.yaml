# A set with a slip of the pen, which every check must refuse.
apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata:
  name: widgets.example.com
spec:
  version: 2.0.0
  patches:
  - name: new-default-timeout
    semverRange: "<2.0.0"
    jsonPatch:
    - {op: test, path: /spec/timeout, value: 150}
    - {op: add, path: /spec/timeuot, value: 20}
