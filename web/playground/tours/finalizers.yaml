objects: [/api/v1/namespaces/default/configmaps/tour-finalizers]
steps:
  - title: Create an object with a finalizer
    text: A finalizer is only a name in a list. It stands for work that some controller must do before the object goes.
    after: No controller here knows `example.com/backup`, so you will play its part.
    request: POST /api/v1/namespaces/default/configmaps
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-finalizers
        finalizers:
          - example.com/backup
    expect: 201
  - title: Delete it
    text: The request succeeds, but look at what comes back.
    after: The object was only marked, with a `deletionTimestamp`. “Before and after” shows it.
    request: DELETE /api/v1/namespaces/default/configmaps/tour-finalizers
    expect: 200
  - title: Try to add another finalizer
    text: The object can still be read and changed. But deletion cannot be put off any further.
    after: Once deletion has begun, the list can only shrink.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-finalizers
    patch: merge
    body: |
      metadata:
        finalizers:
          - example.com/backup
          - example.com/audit
    expect: 422
  - title: Remove the finalizer
    text: This is what the controller does when its work is done.
    after: With the list empty, the server finished the deletion.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-finalizers
    patch: json
    body: |
      - op: remove
        path: /metadata/finalizers/0
    expect: 200
  - title: Look for it
    text: No second delete was sent.
    after: It is gone.
    request: GET /api/v1/namespaces/default/configmaps/tour-finalizers
    expect: 404
