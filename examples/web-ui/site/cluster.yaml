apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
        - name: shop
          image: busybox
          command: [sh, -c, 'while true; do echo "serving $COLOUR"; sleep 5; done']
          env: [{name: COLOUR, value: blue}]
          resources: {requests: {cpu: 100m, memory: 64Mi}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Size, type: string, jsonPath: .spec.size}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: string, enum: [small, large]}}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: first}
spec: {size: small}
