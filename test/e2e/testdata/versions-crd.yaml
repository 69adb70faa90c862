# Each version has fields that the others lack.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP}
spec:
  group: GROUP
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: ALPHA_SERVED
    storage: ALPHA_STORES
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.replicas}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              count: {type: integer}
              legacy: {type: string}
              selector: {type: object, additionalProperties: {type: string}}
              gates: {type: object, additionalProperties: {type: boolean}}
              routes: {type: array, items: {type: object, properties: {path: {type: string}, host: {type: string}, weight: {type: integer}}}}
              mode: {type: string, enum: [fast, safe]}
              env:
                type: object
                additionalProperties: {type: object, properties: {value: {type: string}}}
              listeners:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}, idleSeconds: {type: integer}}}
          status:
            type: object
            properties: {phase: {type: string}, replicas: {type: integer}}
  - name: v1beta1
    served: true
    storage: false
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              count: {type: integer}
              note: {type: string}
              selector: {type: object, additionalProperties: {type: string}}
              place: {type: object, properties: {nodes: {type: object, additionalProperties: {type: string}}}}
              gates: {type: object, additionalProperties: {type: boolean}}
              routes: {type: array, items: {type: object, properties: {path: {type: string}, host: {type: string}, weight: {type: integer}}}}
              mode: {type: string, enum: [Fast, Safe]}
              env:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}
              listeners:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    idleSeconds: {type: integer}
                    alias: {type: string}
                    tls: {type: object, properties: {cert: {type: string}, ca: {type: string}}}
          status:
            type: object
            properties: {phase: {type: string}, replicas: {type: integer}}
  - name: v1
    served: true
    storage: V1_STORES
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              scale: {type: object, properties: {replicas: {type: integer, maximum: 10000}}}
              count: {type: integer}
              extra: {type: string}
              selector: {type: object, additionalProperties: {type: string}}
              place: {type: object, properties: {nodes: {type: object, additionalProperties: {type: string}}}}
              gates: {type: array, items: {type: string}}
              routes: {type: array, items: {type: object, properties: {path: {type: string}, host: {type: string}}}}
              timeout: {type: integer, default: 150}
              mode: {type: string, enum: [Fast, Safe]}
              env:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    idleMs: {type: integer}
                    secret: {type: string}
                    tls: {type: object, properties: {cert: {type: string}}}
          status:
            type: object
            properties: {state: {type: string, maxLength: 20}, detail: {type: string}, replicas: {type: integer}}
