# Defaults at every level, to make a manifest differ from its stored object.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            default: {mode: fast}
            properties:
              mode: {type: string, enum: [fast, safe, old], default: safe}
              note: {type: string, nullable: true, default: none}
              retries: {type: integer}
              tags: {type: array, items: {type: string}, default: [a]}
              limits:
                type: object
                default: {cpu: 3, memory: 20}
                properties:
                  cpu: {type: integer, default: 1}
                  memory: {type: integer}
                  retries: {type: integer, default: 3}
              requests:
                type: object
                properties:
                  cpu: {type: integer, default: 20}
                  memory: {type: integer, default: 150}
                  retries: {type: integer}
              oldTLS:
                type: object
                properties:
                  verify: {type: boolean, default: false}
                  port: {type: integer}
              tls:
                type: object
                properties:
                  verify: {type: boolean, default: true}
                  port: {type: integer, default: 150}
              routes:
                type: array
                items:
                  type: object
                  properties:
                    disabled: {type: boolean}
                    share: {type: integer}
                    weight: {type: integer, default: 1}
                    timeout: {type: integer, default: 20}
