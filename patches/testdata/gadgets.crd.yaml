apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {url: "https://127.0.0.1:1/convert"}
  versions:
  - name: v1alpha1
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
              count: {type: integer, minimum: 0, maximum: 100}
              tier: {type: string, enum: [gold, silver]}
              mode: {type: string, enum: [fast, safe]}
              retired: {type: string}
          status:
            type: object
            properties:
              phase: {type: string}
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
              size: {type: integer, minimum: 0, maximum: 100}
              mode: {type: string, enum: [fast, safe]}
              policy: {type: string, enum: [steady, burst]}
              config: {type: string}
              legacy: {type: string, maxLength: 1000000}
              limits:
                type: object
                properties:
                  cpu: {type: integer}
                  swap: {type: boolean}
              env: {type: object, additionalProperties: {type: string}}
              listeners:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    idleSeconds: {type: integer, minimum: 0, maximum: 100000}
                    note: {type: string}
              routes:
                type: array
                items:
                  type: object
                  properties:
                    path: {type: string}
                    host: {type: string}
                    weight: {type: integer}
          status:
            type: object
            properties:
              phase: {type: string}
              detail: {type: string}
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              scale:
                type: object
                properties:
                  replicas: {type: integer, minimum: 0, maximum: 100}
                  cpu: {type: integer}
              mode: {type: string, enum: [Fast, Safe]}
              policy: {type: string, enum: [steady, adaptive, auto], default: auto}
              config: {type: object, x-kubernetes-preserve-unknown-fields: true}
              zone: {type: string, maxLength: 10}
              env:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    value: {type: string}
                    secret: {type: string}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    idleMs: {type: integer, minimum: 0, maximum: 100000000}
                    protocol: {type: string, default: TCP}
              routes:
                type: array
                items:
                  type: object
                  properties:
                    path: {type: string}
                    host: {type: string}
          status:
            type: object
            properties:
              state: {type: string, maxLength: 100}
