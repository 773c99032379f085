apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets, categories: [tools]}
  versions:
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    deprecationWarning: it goes away in spring
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          spec: {type: object}
          status:
            type: object
            properties:
              health: {type: object, required: [ready], properties: {ready: {type: boolean}}}
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
    selectableFields: [{jsonPath: .spec.group}]
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
    schema:
      openAPIV3Schema:
        type: object
        description: A Gadget has one of everything that a schema can say.
        properties:
          metadata: {type: object, properties: {name: {type: string, maxLength: 31}}}
          spec:
            type: object
            oneOf: [{required: [size]}, {required: [port]}]
            x-kubernetes-validations:
            - rule: "!oldSelf.hasValue() || self.group == oldSelf.value().group"
              optionalOldSelf: true
              messageExpression: "'the group is fixed'"
              reason: FieldValueForbidden
              fieldPath: .group
            properties:
              size: {type: integer, minimum: 1, maximum: 3}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              group: {type: string, default: "", maxLength: 20, not: {enum: [<none>]}}
              retry: {type: object, default: {}, properties: {attempts: {type: integer, default: 3}}}
              selector: {type: object, x-kubernetes-map-type: atomic, required: [app], additionalProperties: {type: string}}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              grid: {type: array, items: {type: array, items: {type: integer, enum: [0, 1]}}}
              rules:
                type: string
                description: |-
                  Rules are written in YAML, and this sentence is wrapped as the
                  comment of a Go field is. For example

                  ```
                  stage build
                  wait true
                  ```

                  stage: test
                  wait:
                    seconds: 5
          status:
            type: object
            properties:
              health: {type: object, required: [ready], properties: {ready: {type: boolean}}}
