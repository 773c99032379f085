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
      additionalPrinterColumns: [{name: Colour, type: string, jsonPath: .spec.colour}]
      schema:
        openAPIV3Schema:
          type: object
          description: A thing that the shop sells.
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, minimum: 1, description: Its width in centimetres.}
                colour: {type: string, enum: [red, green, blue], default: red}
              x-kubernetes-validations:
                - {rule: "self.colour != 'blue' || self.size <= 10", message: blue widgets go up to size 10}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.prices.example.com}
spec:
  group: prices.example.com
  version: v1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: {name: prices, namespace: $NAMESPACE}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: price-widgets}
webhooks:
  - name: price.widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: widget-hooks, namespace: $NAMESPACE, path: /price}}
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: check-widgets}
webhooks:
  - name: check.widgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: widget-hooks, namespace: $NAMESPACE, path: /check}}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small-widgets}
spec:
  matchConstraints:
    resourceRules: [{operations: [CREATE, UPDATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
  validations: [{expression: object.spec.size <= 100, message: that widget will not fit on a shelf}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small-widgets}
spec: {policyName: small-widgets, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: label-widgets}
spec:
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: 'Object{metadata: Object.metadata{labels: {"team": "shop"}}}'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: label-widgets}
spec: {policyName: label-widgets}
