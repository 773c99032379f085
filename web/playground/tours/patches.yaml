objects: [/api/v1/namespaces/default/podtemplates/tour-patches]
steps:
  - title: Start with two containers
    text: A PodTemplate has a Pod's fields and starts nothing, so only your patches will change it.
    after: It has the containers `web` and `logs`.
    request: POST /api/v1/namespaces/default/podtemplates
    body: |
      apiVersion: v1
      kind: PodTemplate
      metadata:
        name: tour-patches
      template:
        spec:
          containers:
            - name: web
              image: nginx:1.27
            - name: logs
              image: busybox:1.36
    expect: 201
  - title: Strategic merge patch
    text: The server knows that containers are matched by `name`. Only built-in kinds take this type of patch.
    after: "`web` has the new image, and `logs` is still there."
    request: PATCH /api/v1/namespaces/default/podtemplates/tour-patches
    patch: strategic
    body: |
      template:
        spec:
          containers:
            - name: web
              image: nginx:1.28
    expect: 200
  - title: JSON patch
    text: A list of operations on exact positions. A `test` makes sure that position 1 is the container that you mean.
    after: One value changed. Had the test failed, none would have.
    request: PATCH /api/v1/namespaces/default/podtemplates/tour-patches
    patch: json
    body: |
      - op: test
        path: /template/spec/containers/1/name
        value: logs
      - op: replace
        path: /template/spec/containers/1/image
        value: busybox:1.37
    expect: 200
  - title: Merge patch
    text: The body has the same shape as the strategic patch. But a merge patch knows nothing of the keys of a list.
    after: The whole list was replaced, and `logs` is gone.
    request: PATCH /api/v1/namespaces/default/podtemplates/tour-patches
    patch: merge
    body: |
      template:
        spec:
          containers:
            - name: web
              image: nginx:1.29
    expect: 200
  - title: Server-side apply
    text: A manager sends only the fields that it cares about, and the server records that they are its own.
    after: "`metrics` joined `web`. “Managers” shows who owns which."
    request: PATCH /api/v1/namespaces/default/podtemplates/tour-patches?fieldManager=injector
    patch: apply
    body: |
      apiVersion: v1
      kind: PodTemplate
      metadata:
        name: tour-patches
      template:
        spec:
          containers:
            - name: metrics
              image: exporter:1.0
    expect: 200
  - title: Clean up
    text: Delete the template.
    after: It is gone.
    request: DELETE /api/v1/namespaces/default/podtemplates/tour-patches
    expect: 200
