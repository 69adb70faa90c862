apiVersion: crlift.dev/v1alpha1
kind: Conversion
metadata: {name: widgets.GROUP}
spec:
  steps:
  - from: v1alpha1
    to: v1beta1
    fields:
    - {from: /spec/mode, to: /spec/mode, values: {fast: Fast, safe: Safe}}
    - {from: /spec/env, to: /spec/env, keyedBy: name}
  - from: v1beta1
    to: v1
    fields:
    - {from: /spec/size, to: /spec/scale/replicas}
    - {from: /spec/listeners, to: /spec/ports}
    - {from: /spec/listeners/*/idleSeconds, to: /spec/ports/*/idleMs, up: self * 1000, down: self / 1000}
    - {from: /spec/gates, to: /spec/gates, up: 'self.filter(g, self[g]).sort()', down: 'self.transformMapEntry(i, g, {g: true})'}
    - {from: /status/phase, to: /status/state}
