# Rids a KafkaConnector of what Strimzi's v1 API no longer has.
apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata:
  name: kafkaconnectors.kafka.strimzi.io
spec:
  version: 0.51.0
  targetAPIVersion: v1beta2
  patches:
  - name: pause-becomes-state
    semverRange: "<0.51.0"
    when: object.?spec.?pause.orValue(false) && !has(object.spec.state)
    jsonPatch:
    - {op: add, path: /spec/state, value: paused}
  - name: pause-goes
    semverRange: "<0.51.0"
    jsonPatch:
    - {op: remove, path: /spec/pause}
    jsonPatchApplyOptions: {allowMissingPathOnRemove: true}
  examples:
  - {name: paused, from: 0.50.0, before: {pause: true}, after: {state: paused}}
  - {name: running, from: 0.50.0, before: {pause: false}, after: {}}
  - {name: state-wins, from: 0.50.0, before: {pause: true, state: running}, after: {state: running}}
