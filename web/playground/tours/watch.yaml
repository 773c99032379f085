objects: [/api/v1/namespaces/default/configmaps/tour-watch]
steps:
  - title: List first
    text: A list has a `resourceVersion` of its own, which names the moment that it shows.
    after: The next step starts from that version.
    request: GET /api/v1/namespaces/default/configmaps
    keepsVersion: true
    expect: 200
  - title: Watch from there
    text: The same path with `watch=true` streams every change after the version.
    after: The watch is open at the foot of the console, and has nothing to tell yet.
    request: GET /api/v1/namespaces/default/configmaps?watch=true&resourceVersion=$VERSION
    expect: 200
  - title: Create something
    text: Keep an eye on the watch.
    after: An ADDED event arrived. A client remembers the version of the last event that it saw.
    request: POST /api/v1/namespaces/default/configmaps
    body: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: tour-watch
      data:
        state: seen
    keepsVersion: true
    expect: 201
  - title: Lose the connection, and change it
    text: This step ends the watch before it sends the patch.
    after: The object changed while no one was watching.
    request: PATCH /api/v1/namespaces/default/configmaps/tour-watch
    patch: merge
    body: |
      data:
        state: missed
    stopsWatch: true
    expect: 200
  - title: Resume
    text: Watch again from the last version that was seen. If the server no longer had it, the event would be a 410, and the client would list again.
    after: The missed change arrived as a MODIFIED event.
    request: GET /api/v1/namespaces/default/configmaps?watch=true&resourceVersion=$VERSION
    expect: 200
  - title: Delete it
    text: The resumed watch is live again.
    after: The DELETED event holds the object's last state.
    request: DELETE /api/v1/namespaces/default/configmaps/tour-watch
    expect: 200
