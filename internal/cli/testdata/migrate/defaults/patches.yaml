apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata: {name: gadgets.example.com}
spec:
  version: 2.0.0
  patches:
  - name: back-to-the-default
    semverRange: "<2.0.0"
    jsonPatch:
    - {op: test, path: /spec/mode, value: old}
    - {op: remove, path: /spec/mode}
  - name: copy-of-defaults
    semverRange: "<2.0.0"
    when: '!has(object.spec.requests) && object.spec.mode == "fast"'
    jsonPatch:
    - {op: copy, from: /spec/limits, path: /spec/requests}
  - name: into-a-defaulted-parent
    semverRange: "<2.0.0"
    rename: {from: /spec/retries, to: /spec/limits/retries, ifBothSet: KeepOld}
  - name: out-of-a-defaulted-parent
    semverRange: "<2.0.0"
    jsonPatch:
    - {op: test, path: /spec/limits/memory, value: 20}
    - {op: remove, path: /spec/limits/memory}
  - name: between-different-defaults
    semverRange: "<2.0.0"
    when: has(object.spec.oldTLS)
    jsonPatch:
    - {op: move, from: /spec/oldTLS, path: /spec/tls}
  - name: onto-a-defaulted-list
    semverRange: "<2.0.0"
    when: '!("b" in object.spec.tags)'
    jsonPatch:
    - {op: add, path: /spec/tags/-, value: b}
  - name: items-shift
    semverRange: "<2.0.0"
    forEach: /spec/routes/*
    when: self.?disabled.orValue(false)
    jsonPatch:
    - {op: remove, path: ""}
  - name: onto-an-item-default
    semverRange: "<2.0.0"
    forEach: /spec/routes/*
    rename: {from: /share, to: /weight, ifBothSet: KeepNew}
  - name: to-the-new-default
    semverRange: "<2.0.0"
    forEach: /spec/routes/*
    jsonPatch:
    - {op: test, path: /timeout, value: 150}
    - {op: replace, path: /timeout, value: 20}
  - name: null-over-a-default
    semverRange: "<2.0.0"
    jsonPatch:
    - {op: test, path: /spec/note, value: none}
    - {op: test, path: /spec/mode, value: fast}
    - {op: replace, path: /spec/note, valueFrom: "null"}
