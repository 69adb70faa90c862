---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: patchsets.crlift.dev
spec:
  group: crlift.dev
  names:
    kind: PatchSet
    listKind: PatchSetList
    plural: patchsets
    singular: patchset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.inEffect.version
      name: In Effect
      type: string
    - jsonPath: .status.migration.current
      name: Current
      type: integer
    - jsonPath: .status.migration.total
      name: Total
      type: integer
    - jsonPath: .status.migration.failed
      name: Failed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PatchSet holds the upgrade patches for the CRD that it is named
          after.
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
            description: |-
              Spec is the content of the patch file. It has no schema here, so that a
              misspelt key reaches the webhook and is denied instead of pruned.
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: -1
            description: Status has a default, since kstatus takes an object without
              one for current.
            properties:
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
              inEffect:
                description: |-
                  InEffect is what the webhook and the sweep follow. It lags behind the spec
                  while that is not valid, or is waiting for migrateAfter.
                properties:
                  apiVersion:
                    description: APIVersion is the version of the CRD that the spec's
                      paths are written for.
                    type: string
                  firstVersion:
                    description: |-
                      FirstVersion is the first version that took effect. Objects that were created
                      up to Since predate it, unless one of Periods holds their time.
                    type: string
                  from:
                    description: |-
                      From holds the older versions that the cluster comes from: the previous
                      version or, at first adoption, those of its objects. They carry over to later
                      generations until pruning completes. A fresh install has none.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  generation:
                    description: Generation is the PatchSet's generation that held
                      the spec.
                    format: int64
                    type: integer
                  older:
                    description: Older names objects that predate the first version
                      although they were created in its first second.
                    items:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  periods:
                    description: |-
                      Periods are the latest times with a known version, oldest first. The version of
                      an object that was created without a stamp at another time after Since is unknown.
                    items:
                      description: Period is a time in which one version was in effect.
                      properties:
                        from:
                          format: date-time
                          type: string
                        until:
                          description: Until is the first second after the period.
                            It is absent from the present one.
                          format: date-time
                          type: string
                        version:
                          type: string
                      required:
                      - from
                      - version
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  revision:
                    description: Revision is the ControllerRevision, in crlift's namespace,
                      that keeps the spec.
                    type: string
                  rolledBackFrom:
                    description: RolledBackFrom is the highest version that was in
                      effect, while Version is lower.
                    type: string
                  since:
                    format: date-time
                    type: string
                  stampedBefore:
                    description: |-
                      StampedBefore is a time such that every object created before it has had a stamp.
                      One that lacks it now has lost it to a write that no webhook saw, and its version is unknown.
                    format: date-time
                    type: string
                  suspended:
                    description: Suspended follows the newest spec, even one that
                      is not in effect.
                    type: boolean
                  version:
                    type: string
                required:
                - firstVersion
                - generation
                - revision
                - since
                - version
                type: object
                x-kubernetes-map-type: atomic
              migration:
                description: |-
                  Migration counts the objects of the set's CRD, less those being deleted. The
                  ones that are neither current, failed nor paused have yet to be swept.
                properties:
                  current:
                    format: int32
                    type: integer
                  deleting:
                    description: Deleting counts the objects that are being deleted,
                      which the sweep leaves alone.
                    format: int32
                    type: integer
                  failed:
                    format: int32
                    type: integer
                  failures:
                    description: Failures are the first objects, by name, that cannot
                      be migrated.
                    items:
                      description: Report says something about one object.
                      properties:
                        kind:
                          description: Kind is left out for an object of the set's
                            own CRD.
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        reason:
                          type: string
                      required:
                      - name
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  paused:
                    format: int32
                    type: integer
                  total:
                    format: int32
                    type: integer
                  version:
                    description: Version is what the objects were counted against.
                    type: string
                  warnings:
                    description: Warnings are the first remarks on objects that were
                      migrated or restored.
                    items:
                      description: Report says something about one object.
                      properties:
                        kind:
                          description: Kind is left out for an object of the set's
                            own CRD.
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        reason:
                          type: string
                      required:
                      - name
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - current
                - failed
                - paused
                - total
                - version
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that the Ready condition
                  describes.
                format: int64
                type: integer
              pruning:
                description: Pruning is the prune controller's part of a status, beside
                  the Pruned condition.
                properties:
                  completedGeneration:
                    description: |-
                      CompletedGeneration is the last InEffect.Generation whose leftovers were all
                      removed. It must be sent in every later write too; see PatchSet.Unpruned.
                    format: int64
                    type: integer
                  deleted:
                    format: int32
                    type: integer
                  failed:
                    format: int32
                    type: integer
                  failures:
                    description: Failures are the first leftovers that could not be
                      removed.
                    items:
                      description: Report says something about one object.
                      properties:
                        kind:
                          description: Kind is left out for an object of the set's
                            own CRD.
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        reason:
                          type: string
                      required:
                      - name
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              waiting:
                description: Waiting says which item of migrateAfter keeps the spec
                  from taking effect.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
