objects: [/api/v1/namespaces/default/configmaps/tour-conflict]
steps:
  - title: A pipeline applies its settings
    text: Apply creates an object that does not exist. The `fieldManager` parameter says who is writing.
    after: “Managers” shows that `pipeline` owns both keys.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-conflict?fieldManager=pipeline
    patch: apply
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-conflict
      data:
        level: info
        region: north
    expect: 201
  - title: A second manager disagrees
    text: The manager `on-call` applies another value for `level`.
    after: The 409 names the field and its owner. Nothing was changed.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-conflict?fieldManager=on-call
    patch: apply
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-conflict
      data:
        level: debug
    expect: 409
  - title: Agreeing is no conflict
    text: It applies the value that is already there.
    after: The data is the same, and `level` now has two managers.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-conflict?fieldManager=on-call
    patch: apply
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-conflict
      data:
        level: info
    expect: 200
  - title: Take the field by force
    text: With `force=true`, the other owners lose the field.
    after: The level is `debug`, and `on-call` alone owns it.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-conflict?fieldManager=on-call&force=true
    patch: apply
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-conflict
      data:
        level: debug
    expect: 200
  - title: Leave a field out
    text: The pipeline applies again, with neither of its old keys.
    after: The server removed `region`, which no one else owned, and kept `level`.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-conflict?fieldManager=pipeline
    patch: apply
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-conflict
      data:
        zone: a
    expect: 200
  - title: Clean up
    text: Delete the ConfigMap.
    after: It is gone.
    request: DELETE /api/v1/namespaces/default/configmaps/tour-conflict
    expect: 200
