# The names, types and rules are those of OpenShift's definition (github.com/openshift/api).
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterversionoperators.operator.openshift.io
spec:
  group: operator.openshift.io
  names:
    kind: ClusterVersionOperator
    listKind: ClusterVersionOperatorList
    plural: clusterversionoperators
    singular: clusterversionoperator
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: |-
            ClusterVersionOperator configures the OpenShift operator that installs and upgrades a cluster. A cluster has at most one, and it is named "cluster".

            This version is alpha (compatibility level 4): it may change in any release, so do not build on it for the long term.
          type: object
          required: [metadata, spec]
          example:
            apiVersion: operator.openshift.io/v1alpha1
            kind: ClusterVersionOperator
            metadata:
              name: cluster
            spec:
              operatorLogLevel: Debug
          x-kubernetes-validations:
            - rule: self.metadata.name == 'cluster'
              message: ClusterVersionOperator is a singleton; the .metadata.name field must be 'cluster'
          properties:
            apiVersion:
              description: The group and version in which this object is written.
              type: string
            kind:
              description: The object's kind, in CamelCase. It cannot be changed.
              type: string
            metadata:
              type: object
            spec:
              description: How the operator should behave.
              type: object
              properties:
                operatorLogLevel:
                  description: |-
                    How much the operator logs about its own work. The levels are broad, and the operator decides what each one includes.

                    One of "Normal", "Debug", "Trace" and "TraceAll". It is "Normal" if left out.
                  type: string
                  default: Normal
                  enum: ["", Normal, Debug, Trace, TraceAll]
            status:
              description: What the operator last reported.
              type: object
              properties:
                observedGeneration:
                  description: The latest metadata.generation that the operator has seen, and so the spec that it is working towards. It can never go down.
                  type: integer
                  format: int64
                  x-kubernetes-validations:
                    - rule: self >= oldSelf
                      message: observedGeneration must only increase
