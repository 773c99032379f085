objects: [/apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster]
steps:
  - title: Break a rule
    text: This OpenShift kind is a singleton. A CEL rule in its definition allows one name only, and this is not it.
    after: The 422 carries the rule's own message, and the editor shows it.
    request: POST /apis/operator.openshift.io/v1alpha1/clusterversionoperators
    body: |
      apiVersion: operator.openshift.io/v1alpha1
      kind: ClusterVersionOperator
      metadata:
        name: mine
      spec: {}
    expect: 422
  - title: Create it, with a misspelt field
    text: The name is right now. But the schema has `operatorLogLevel`, and no `logLevel`.
    after: The server warned, dropped `logLevel`, and filled in the default. “Sent and stored” shows both.
    request: POST /apis/operator.openshift.io/v1alpha1/clusterversionoperators
    body: |
      apiVersion: operator.openshift.io/v1alpha1
      kind: ClusterVersionOperator
      metadata:
        name: cluster
      spec:
        logLevel: Debug
    expect: 201
  - title: Change the spec
    text: Set the real field, to one of the values that its enum allows.
    after: "`metadata.generation` went up, as it does for every change of the spec."
    request: PATCH /apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster
    patch: merge
    body: |
      spec:
        operatorLogLevel: Debug
    expect: 200
  - title: Report as the operator would
    text: Status is written through a subresource of its own. The operator notes there which generation it has seen.
    after: The status changed, and the generation did not.
    request: PATCH /apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster/status?fieldManager=operator
    patch: merge
    body: |
      status:
        observedGeneration: 2
    expect: 200
  - title: Try to go back
    text: A transition rule compares the new value with the stored one, `self >= oldSelf`.
    after: 1 is a valid value by itself. It was refused because of what was there before.
    request: PATCH /apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster/status?fieldManager=operator
    patch: merge
    body: |
      status:
        observedGeneration: 1
    expect: 422
  - title: Delete it
    text: Nothing holds the object, so it goes at once.
    after: The answer is a Status that names what was deleted. “Before and after” shows the object that went.
    request: DELETE /apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster
    expect: 200
