---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: releases.crlift.dev
spec:
  group: crlift.dev
  names:
    kind: Release
    listKind: ReleaseList
    plural: releases
    singular: release
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Wanted
      type: string
    - jsonPath: .status.version
      name: Current
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Release takes an operator to a version, phase by phase.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ReleaseSpec says what to install, in which order and with
              whose rights.
            properties:
              nodes:
                description: Nodes reports which revision of a DaemonSet each node
                  runs.
                properties:
                  daemonSet:
                    description: DaemonSet may be left out, to report only which nodes
                      exist and are ready.
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace defaults to that of the Release.
                        maxLength: 63
                        type: string
                    required:
                    - name
                    type: object
                  selector:
                    description: Selector matches node labels. Empty means every node.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              phases:
                description: Phases run strictly in order.
                items:
                  description: Phase is a group of steps that all succeed before the
                    next phase starts.
                  properties:
                    name:
                      maxLength: 63
                      minLength: 1
                      type: string
                    steps:
                      description: Steps run one at a time, as listed unless dependsOn
                        says otherwise.
                      items:
                        description: Step installs a chart, applies manifests or only
                          watches, and waits until all is ready.
                        properties:
                          chart:
                            description: Chart names a Helm chart and the Helm release
                              to install it as.
                            properties:
                              name:
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace defaults to that of the Release.
                                type: string
                              plainHTTP:
                                description: PlainHTTP reaches an OCI registry without
                                  TLS. One on loopback does not need it.
                                type: boolean
                              releaseName:
                                description: ReleaseName defaults to the chart's name.
                                maxLength: 53
                                type: string
                              repository:
                                description: Repository is the URL of an HTTP repository,
                                  or of a folder in an OCI registry.
                                pattern: ^(https?|oci)://[^/@]+(/.*)?$
                                type: string
                              secretName:
                                description: |-
                                  SecretName names a Secret in the Release's namespace with the keys username
                                  and password, or .dockerconfigjson, and optionally ca.crt.
                                type: string
                              values:
                                description: Values go on top of those that users
                                  have set on the Helm release.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                description: Version is exact, not a range.
                                minLength: 1
                                type: string
                            required:
                            - name
                            - repository
                            - version
                            type: object
                          dependsOn:
                            description: DependsOn names steps of the same phase that
                              run before this one.
                            items:
                              type: string
                            maxItems: 32
                            type: array
                          failedWhen:
                            description: FailedWhen is like ReadyWhen, and fails the
                              step as soon as it holds for any object.
                            maxLength: 4096
                            type: string
                          manifests:
                            description: Manifests names the objects to apply. Those
                              without a namespace go to that of the Release.
                            properties:
                              configMap:
                                description: ConfigMap is in the Release's namespace.
                                  Each key holds YAML or JSON, plain or gzip.
                                minLength: 1
                                type: string
                            required:
                            - configMap
                            type: object
                          name:
                            maxLength: 63
                            minLength: 1
                            type: string
                          readyWhen:
                            description: |-
                              ReadyWhen is a CEL expression that must hold for each `object` of the step
                              other than CRDs and Namespaces. `to` is the Release's version. Workloads, Jobs
                              and PatchSets must also be ready as usual; for other kinds it alone decides.
                            maxLength: 4096
                            type: string
                          recreate:
                            description: |-
                              Recreate names objects of the step that are deleted and created anew if an
                              immutable field changes. Kinds that can hold data are refused.
                            items:
                              description: Recreate names an object of a step.
                              properties:
                                kind:
                                  minLength: 1
                                  type: string
                                name:
                                  minLength: 1
                                  type: string
                                namespace:
                                  description: Namespace tells apart objects of one
                                    name. Without it, all of them are meant.
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            maxItems: 64
                            type: array
                          timeout:
                            description: Timeout bounds the step, waiting included.
                              The default is 10m.
                            pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                            type: string
                          wait:
                            description: Wait names objects that a step watches and
                              does not apply. At least one must exist.
                            properties:
                              apiVersion:
                                minLength: 1
                                type: string
                              kind:
                                minLength: 1
                                type: string
                              name:
                                description: Name picks one object. Without a name
                                  or a selector, the step watches all.
                                type: string
                              namespace:
                                description: Namespace defaults to that of the Release,
                                  for a kind that has one.
                                type: string
                              selector:
                                description: |-
                                  A label selector is a label query over a set of resources. The result of matchLabels and
                                  matchExpressions are ANDed. An empty label selector matches all objects. A null
                                  label selector matches no objects.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
                                          type: string
                                        operator:
                                          description: |-
                                            operator represents a key's relationship to a set of values.
                                            Valid operators are In, NotIn, Exists and DoesNotExist.
                                          type: string
                                        values:
                                          description: |-
                                            values is an array of string values. If the operator is In or NotIn,
                                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                            the values array must be empty. This array is replaced during a strategic
                                            merge patch.
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - apiVersion
                            - kind
                            type: object
                            x-kubernetes-validations:
                            - message: wait has a name or a selector, not both
                              rule: '!has(self.name) || !has(self.selector)'
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: a step has either chart or manifests or wait
                          rule: 'has(self.wait) ? !has(self.chart) && !has(self.manifests)
                            : has(self.chart) != has(self.manifests)'
                      maxItems: 32
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
              preflight:
                description: |-
                  Preflight says what becomes of failures that are predicted before the first
                  step. Warn, the default, reports them; Fail refuses the Release.
                enum:
                - Warn
                - Fail
                type: string
              self:
                description: Self upgrades crlift's own charts before any phase.
                properties:
                  chart:
                    description: Chart names a Helm chart and the Helm release to
                      install it as.
                    properties:
                      name:
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace defaults to that of the Release.
                        type: string
                      plainHTTP:
                        description: PlainHTTP reaches an OCI registry without TLS.
                          One on loopback does not need it.
                        type: boolean
                      releaseName:
                        description: ReleaseName defaults to the chart's name.
                        maxLength: 53
                        type: string
                      repository:
                        description: Repository is the URL of an HTTP repository,
                          or of a folder in an OCI registry.
                        pattern: ^(https?|oci)://[^/@]+(/.*)?$
                        type: string
                      secretName:
                        description: |-
                          SecretName names a Secret in the Release's namespace with the keys username
                          and password, or .dockerconfigjson, and optionally ca.crt.
                        type: string
                      values:
                        description: Values go on top of those that users have set
                          on the Helm release.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        description: Version is exact, not a range.
                        minLength: 1
                        type: string
                    required:
                    - name
                    - repository
                    - version
                    type: object
                  crds:
                    description: Chart names a Helm chart and the Helm release to
                      install it as.
                    properties:
                      name:
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace defaults to that of the Release.
                        type: string
                      plainHTTP:
                        description: PlainHTTP reaches an OCI registry without TLS.
                          One on loopback does not need it.
                        type: boolean
                      releaseName:
                        description: ReleaseName defaults to the chart's name.
                        maxLength: 53
                        type: string
                      repository:
                        description: Repository is the URL of an HTTP repository,
                          or of a folder in an OCI registry.
                        pattern: ^(https?|oci)://[^/@]+(/.*)?$
                        type: string
                      secretName:
                        description: |-
                          SecretName names a Secret in the Release's namespace with the keys username
                          and password, or .dockerconfigjson, and optionally ca.crt.
                        type: string
                      values:
                        description: Values go on top of those that users have set
                          on the Helm release.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        description: Version is exact, not a range.
                        minLength: 1
                        type: string
                    required:
                    - name
                    - repository
                    - version
                    type: object
                  timeout:
                    description: Timeout bounds each of the two upgrades. The default
                      is 10m.
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                required:
                - chart
                - crds
                type: object
              serviceAccountName:
                description: ServiceAccountName is the account, in the Release's namespace,
                  that every step acts as.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              suspend:
                description: |-
                  Suspend stops the Release where it is and unlocks the spec. It is the one
                  field that may change while the Release runs.
                type: boolean
              version:
                description: Version is a semantic version. It cannot go down, except
                  back to status.version.
                maxLength: 64
                pattern: ^v?(0|[1-9][0-9]{0,17})(\.(0|[1-9][0-9]{0,17})){2}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$
                type: string
              workloads:
                description: |-
                  Workloads each get four conditions, and must be rolled out and available
                  for the Release to be Ready.
                items:
                  description: Workload names a Deployment, a StatefulSet or a DaemonSet.
                  properties:
                    kind:
                      enum:
                      - Deployment
                      - StatefulSet
                      - DaemonSet
                      type: string
                    name:
                      description: Name starts the types of this workload's conditions,
                        as in OperatorDeploymentAvailable.
                      maxLength: 63
                      pattern: ^[A-Za-z][A-Za-z0-9]*$
                      type: string
                    namespace:
                      description: Namespace defaults to that of the Release.
                      maxLength: 63
                      type: string
                    objectName:
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  - objectName
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - serviceAccountName
            - version
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status has a default, since kstatus takes an object without
              one for current.
            properties:
              blockers:
                description: Blockers are the failures that the preflight has predicted
                  for this attempt.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              bridges:
                description: Bridges are the CRDs that still wait for their final
                  form.
                items:
                  description: Bridge is a CRD that accepts both its old and its new
                    form for now.
                  properties:
                    name:
                      type: string
                    patchSetVersion:
                      description: PatchSetVersion is the version of the CRD's PatchSet
                        when the bridge went in.
                      type: string
                    version:
                      description: Version is that of the Release when the bridge
                        was last written.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              crds:
                description: CRDs are those that steps have written, as they left
                  them.
                items:
                  description: WrittenCRD lets the controller notice that someone
                    else has replaced a CRD.
                  properties:
                    atRisk:
                      description: AtRisk names the objects that were written under
                        someone else's CRD, until a failure has reported them.
                      type: string
                    defaults:
                      description: Defaults are digests of the defaults that only
                        the version which is being taken back has.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    fields:
                      description: Fields is the digest of its versions and their
                        fields. It is absent while a step writes the CRD.
                      type: string
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              generations:
                description: Generations holds the generation of each workload that
                  its conditions describe.
                items:
                  description: GenerationStatus is the last generation seen of a workload.
                  properties:
                    group:
                      type: string
                    lastGeneration:
                      format: int64
                      type: integer
                    name:
                      type: string
                    namespace:
                      type: string
                    resource:
                      type: string
                  required:
                  - group
                  - lastGeneration
                  - name
                  - namespace
                  - resource
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                - namespace
                - name
                x-kubernetes-list-type: map
              leftovers:
                description: |-
                  Leftovers were applied earlier, and by no step of this version so far.
                  They are deleted once all phases have succeeded, unless that could lose data.
                items:
                  description: ObjectReference names an object under any of its API
                    versions.
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              nodeStatuses:
                description: |-
                  NodeStatuses has an entry for each selected node, up to 500. Of more nodes
                  it holds those that are failing or behind first; nodeTotals counts them all.
                items:
                  description: |-
                    NodeStatus is the state of one node. The node controller owns the entry and
                    its nodeUID, the rollout controller the rest.
                  properties:
                    currentRevision:
                      description: CurrentRevision is the last revision that was ready
                        on the node, or 0.
                      format: int64
                      type: integer
                    lastFailedAttempt:
                      description: LastFailedAttempt identifies the last failure,
                        so that it is counted once.
                      type: string
                    lastFailedCount:
                      description: LastFailedCount is how often lastFailedRevision
                        has failed on the node.
                      format: int32
                      type: integer
                    lastFailedReason:
                      type: string
                    lastFailedRevision:
                      description: LastFailedRevision is the last revision whose pod
                        failed on the node.
                      format: int64
                      type: integer
                    nodeName:
                      type: string
                    nodeUID:
                      description: |-
                        NodeUID tells a node from an earlier one of the same name. As it is
                        required, no other writer can bring back an entry that was removed.
                      type: string
                    targetRevision:
                      description: |-
                        TargetRevision is the revision that the node is moving to. It is 0 when the
                        node is up to date, and until the DaemonSet's rollout reaches it.
                      format: int64
                      type: integer
                  required:
                  - nodeName
                  - nodeUID
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - nodeName
                x-kubernetes-list-type: map
              nodeTotals:
                description: |-
                  NodeTotals counts all selected nodes, listed or not. The node controller owns
                  nodes and notReady, the rollout controller the rest.
                properties:
                  behind:
                    description: Behind counts the nodes that should run the latest
                      revision and do not yet.
                    format: int32
                    type: integer
                  daemonSetUID:
                    description: DaemonSetUID says whose revisions are meant. With
                      another DaemonSet, all nodes start afresh.
                    type: string
                  failing:
                    description: Failing counts the nodes whose pod is failing now.
                    format: int32
                    type: integer
                  nodes:
                    format: int32
                    type: integer
                  notReady:
                    format: int32
                    type: integer
                  revision:
                    description: Revision is the DaemonSet's latest.
                    format: int64
                    type: integer
                  upToDate:
                    description: UpToDate counts the nodes whose current revision
                      is the latest.
                    format: int32
                    type: integer
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that the Ready condition
                  describes.
                format: int64
                type: integer
              observedRetry:
                description: ObservedRetry is the value of the crlift.dev/retry annotation
                  that was last acted on.
                type: string
              phases:
                items:
                  description: PhaseStatus is the progress of one phase.
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    state:
                      description: State is how far a phase or a step has come.
                      enum:
                      - Pending
                      - InProgress
                      - Succeeded
                      - Skipped
                      - Failed
                      type: string
                    steps:
                      description: Steps are in the order in which they run.
                      items:
                        description: StepStatus is the progress of one step.
                        properties:
                          chartObjects:
                            description: ChartObjects lists the objects of a chart
                              step. Only Helm deletes those.
                            items:
                              description: ObjectReference names an object under any
                                of its API versions.
                              properties:
                                group:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type: array
                          content:
                            description: Content is the digest of the manifests that
                              the step read. A retry runs the step again if they differ.
                            type: string
                          digest:
                            description: Digest identifies the version and the step's
                              definition. A step is run again only if it changes.
                            type: string
                          inventory:
                            description: Inventory lists the objects of a manifest
                              step, from before it applies them.
                            items:
                              description: ObjectReference names an object under any
                                of its API versions.
                              properties:
                                group:
                                  type: string
                                kind:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type: array
                          message:
                            type: string
                          name:
                            type: string
                          reason:
                            description: |-
                              Reason is AlreadyInstalled for a step of the self phase that succeeded without a change,
                              and Overridden for a step whose object someone else keeps changing.
                            type: string
                          startedAt:
                            description: StartedAt is when the step's timeout began
                              to run.
                            format: date-time
                            type: string
                          state:
                            description: State is how far a phase or a step has come.
                            enum:
                            - Pending
                            - InProgress
                            - Succeeded
                            - Skipped
                            - Failed
                            type: string
                        required:
                        - digest
                        - name
                        - state
                        type: object
                      type: array
                  required:
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              previousPatchSets:
                description: |-
                  PreviousPatchSets are the PatchSets that steps have written since Version succeeded,
                  and those of the CRDs that they have written, as they were before.
                items:
                  description: PreviousPatchSet is what going back needs to know of
                    a PatchSet, which may be deleted by then.
                  properties:
                    applied:
                      description: Applied is the version of the first set that a
                        step has written since.
                      type: string
                    name:
                      type: string
                    targetAPIVersion:
                      description: TargetAPIVersion is that set's.
                      type: string
                    version:
                      description: Version is absent if there was no set.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              previousRevisions:
                description: |-
                  PreviousRevisions are the Helm releases that steps have changed since Version
                  succeeded, as they were before. Going back returns to them.
                items:
                  description: HelmRevision names a revision of a Helm release.
                  properties:
                    namespace:
                      type: string
                    releaseName:
                      type: string
                    revision:
                      description: Revision is absent if the Helm release was not
                        installed.
                      type: integer
                  required:
                  - namespace
                  - releaseName
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              rollingBackFrom:
                description: RollingBackFrom is the version that was given up, until
                  Version is in place again.
                type: string
              running:
                description: Running is true while the controller changes the cluster.
                  The spec is locked meanwhile.
                type: boolean
              targetVersion:
                description: TargetVersion is the version that the phases describe.
                type: string
              upgradeStartedAt:
                description: |-
                  UpgradeStartedAt is when the first attempt at a later version than Version began.
                  Going back deletes nothing that is older.
                format: date-time
                type: string
              version:
                description: Version is the last version that succeeded.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec
          message: a running Release cannot be edited; suspend it, or wait until it
            succeeds or fails
          reason: FieldValueForbidden
          rule: '!has(oldSelf.status) || !has(oldSelf.status.running) || !oldSelf.status.running
            || self.spec.version == oldSelf.spec.version && self.spec.serviceAccountName
            == oldSelf.spec.serviceAccountName && (has(self.spec.preflight) ? has(oldSelf.spec.preflight)
            && self.spec.preflight == oldSelf.spec.preflight : !has(oldSelf.spec.preflight))
            && (has(self.spec.self) ? has(oldSelf.spec.self) && self.spec.self ==
            oldSelf.spec.self : !has(oldSelf.spec.self)) && (has(self.spec.phases)
            ? has(oldSelf.spec.phases) && self.spec.phases == oldSelf.spec.phases
            : !has(oldSelf.spec.phases)) && (has(self.spec.workloads) ? has(oldSelf.spec.workloads)
            && self.spec.workloads == oldSelf.spec.workloads : !has(oldSelf.spec.workloads))
            && (has(self.spec.nodes) ? has(oldSelf.spec.nodes) && self.spec.nodes
            == oldSelf.spec.nodes : !has(oldSelf.spec.nodes))'
        - fieldPath: .spec.version
          message: the version cannot go down, except to status.version after a failure
            or a suspension
          rule: 'has(oldSelf.status) && has(oldSelf.status.version) && self.spec.version
            == oldSelf.status.version || [self.spec.version.findAll(''[0-9]+'')].all(n,
            [oldSelf.spec.version.findAll(''[0-9]+'')].all(o, int(n[0]) != int(o[0])
            ? int(n[0]) > int(o[0]) : int(n[1]) != int(o[1]) ? int(n[1]) > int(o[1])
            : int(n[2]) != int(o[2]) ? int(n[2]) > int(o[2]) : !self.spec.version.matches(''^[^+]*-'')
            || oldSelf.spec.version.matches(''^[^+]*-'')))'
    served: true
    storage: true
    subresources:
      status: {}
