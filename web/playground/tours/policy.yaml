objects:
  - /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/tour-replicas
  - /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/tour-replicas
  - /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings/tour-replicas
  - /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies/tour-replicas
steps:
  - title: Write a policy
    text: A Deployment may have at most 3 replicas. Say so in a CEL expression, which is true if the Deployment may pass. The Deployment is `object`, and its fields follow with dots.
    after: The server compiled the expression. A policy does nothing until it is bound.
    request: PATCH /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/tour-replicas?fieldManager=playground
    patch: apply
    exercise: object.spec.replicas <= 3
    body: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata:
        name: tour-replicas
      spec:
        validations:
          - expression: "object.spec.replicas <= 3"
            message: at most 3 replicas are allowed
        matchConstraints:
          resourceRules:
            - apiGroups: [apps]
              apiVersions: [v1]
              resources: [deployments]
              operations: [CREATE, UPDATE]
    expect: 201
  - title: Bind it
    text: "A binding says where a policy holds, and what a failure does. This one denies, and only objects with the label `tour: policy`, so your own are safe."
    after: The policy is in force.
    request: POST /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
    body: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicyBinding
      metadata:
        name: tour-replicas
      spec:
        policyName: tour-replicas
        validationActions: [Deny]
        matchResources:
          objectSelector:
            matchLabels:
              tour: policy
    expect: 201
  - title: See it refuse
    text: Ask for 5 replicas. Admission runs in a dry run too, so that is how to try a policy.
    after: The refusal names the policy and its binding, and ends with the policy's message.
    otherwise: The policy let 5 replicas pass. Open its request from History, mend the expression and send it. Then run this step again.
    request: &try POST /apis/apps/v1/namespaces/default/deployments?dryRun=All
    body: &deployment |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: tour-policy
        labels:
          tour: policy
      spec:
        replicas: 5
        selector:
          matchLabels:
            app: tour-policy
        template:
          metadata:
            labels:
              app: tour-policy
          spec:
            containers:
              - name: web
                image: nginx:1.29
    expect: 422
  - title: Make it a warning
    text: A new rule is often brought in with `Warn`, to learn whom it would stop. Only the binding changes.
    after: The policy is the same, and a failure no longer denies.
    request: PATCH /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/tour-replicas
    patch: merge
    body: |
      spec:
        validationActions: [Warn]
    expect: 200
  - title: See it warn
    text: Ask for 5 replicas again.
    after: The Deployment passed, and the message came in a `Warning` header, which kubectl would print.
    request: *try
    body: *deployment
    expect: 201
  - title: Write a mutation
    text: A mutating policy can mend the object. Its expression gives the fields to merge in. Write one that sets `spec.replicas` to 3, in the form `Object{spec:Object.spec{FIELD:VALUE}}`.
    after: Its match condition leaves smaller Deployments alone.
    request: PATCH /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies/tour-replicas?fieldManager=playground
    patch: apply
    exercise: "Object{spec: Object.spec{replicas: 3}}"
    body: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingAdmissionPolicy
      metadata:
        name: tour-replicas
      spec:
        mutations:
          - patchType: ApplyConfiguration
            applyConfiguration:
              expression: "Object{spec: Object.spec{replicas: 3}}"
        matchConditions:
          - name: too-many
            expression: object.spec.replicas > 3
        reinvocationPolicy: Never
        matchConstraints:
          resourceRules:
            - apiGroups: [apps]
              apiVersions: [v1]
              resources: [deployments]
              operations: [CREATE, UPDATE]
    expect: 201
  - title: Bind the mutation
    text: It needs a binding of its own.
    after: Both policies are in force.
    request: POST /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings
    body: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingAdmissionPolicyBinding
      metadata:
        name: tour-replicas
      spec:
        policyName: tour-replicas
        matchResources:
          objectSelector:
            matchLabels:
              tour: policy
    expect: 201
  - title: See it mutate
    text: Ask for 5 replicas once more.
    after: “Sent and stored” shows what became of `replicas`. Mutation comes before validation, so with 3 there is nothing to warn of.
    otherwise: The mutation failed, and the answer says why. Open its request from History, mend the expression and send it. Then run this step again.
    request: *try
    body: *deployment
    expect: 201
  - title: Clean up
    text: Delete the first policy. This step then deletes the other one, and both bindings.
    after: They are gone.
    request: DELETE /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/tour-replicas
    cleansUp: true
    expect: 200
