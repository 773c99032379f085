apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: { specReplicasPath: .spec.size, statusReplicasPath: .status.size }
      schema:
        openAPIV3Schema:
          type: object
          description: A Widget <script>alert(1)</script> is a thing to test with.
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - { rule: self.size < 100, message: a widget must fit in its box }
              properties:
                size: { type: integer, default: 1, minimum: 0 }
                serial: { type: integer, format: int64 }
                parts:
                  type: array
                  maxItems: 8
                  items:
                    type: object
                    properties:
                      shape: { type: string, enum: [round, square] }
            status:
              type: object
              properties:
                size: { type: integer }
