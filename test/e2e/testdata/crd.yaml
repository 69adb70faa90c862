apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.GROUP
spec:
  group: GROUP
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
            properties:
              count: {type: integer}
              size: {type: integer}
              timeout: {type: integer, default: 150}
              auth: {type: string}
              port: {type: string}
              id: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]}
              scale:
                type: object
                properties:
                  replicas: {type: integer}
                  max: {type: integer}
              tags: {type: object, additionalProperties: {type: string}}
              labels: {type: object, additionalProperties: {type: string}}
              listeners:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    idle: {type: integer}
                    idleSeconds: {type: integer}
