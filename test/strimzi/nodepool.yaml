# Rids a KafkaNodePool of what Strimzi's v1 API no longer has.
apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata:
  name: kafkanodepools.kafka.strimzi.io
spec:
  version: 0.51.0
  targetAPIVersion: v1beta2
  patches:
  - name: storage-overrides-go
    semverRange: "<0.51.0"
    jsonPatch:
    - {op: remove, path: /spec/storage/overrides}
    jsonPatchApplyOptions: {allowMissingPathOnRemove: true}
  - name: volume-overrides-go
    semverRange: "<0.51.0"
    forEach: /spec/storage/volumes/*
    when: has(self.overrides)
    jsonPatch:
    - {op: remove, path: /overrides}
  examples:
  - name: one-volume
    from: 0.50.0
    before: {replicas: 1, roles: [broker], storage: {type: persistent-claim, overrides: [{broker: 0, class: fast}]}}
    after: {replicas: 1, roles: [broker], storage: {type: persistent-claim}}
  - name: jbod
    from: 0.50.0
    before:
      replicas: 1
      roles: [broker]
      storage: {type: jbod, volumes: [{id: 0, type: ephemeral}, {id: 1, type: persistent-claim, overrides: [{broker: 0}]}]}
    after:
      replicas: 1
      roles: [broker]
      storage: {type: jbod, volumes: [{id: 0, type: ephemeral}, {id: 1, type: persistent-claim}]}
