apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status:
            type: object
            properties:
              version: {type: string}
          spec:
            type: object
            default: {}
            x-kubernetes-validations:
            - {rule: "!has(self.min) || !has(self.max) || self.min <= self.max", message: min exceeds max}
            properties:
              timeout: {type: integer, default: 20, minimum: 1}
              retries: {type: integer, maximum: 100}
              min: {type: integer}
              max: {type: integer}
              ratio: {type: number}
              debug: {type: boolean, default: false}
              mode: {type: string, enum: [fast, safe]}
              note: {type: string, nullable: true}
              id:
                type: string
                x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]
              size: {type: integer}
              scale:
                type: object
                properties:
                  replicas: {type: integer, default: 1}
                  limit: {type: integer}
              auth:
                type: object
                required: [type]
                properties:
                  type: {type: string, enum: [legacy, oidc]}
                  issuer: {type: string}
              tags: {type: array, items: {type: string}}
              ports:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    name: {type: string}
                    label: {type: string}
              listeners:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    tls: {type: boolean, default: true}
                    idleSeconds: {type: integer}
                    idleMs: {type: integer}
                    hosts: {type: array, items: {type: string}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
