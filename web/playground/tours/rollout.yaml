objects: [/apis/apps/v1/namespaces/default/deployments/tour-web]
workloads: true
steps:
  - title: Create a Deployment
    text: It may have one Pod too many and none too few. `minReadySeconds` slows each step enough to follow it.
    after: The Deployment made a ReplicaSet, which made three Pods. They are simulated, and run no image.
    request: POST /apis/apps/v1/namespaces/default/deployments
    body: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: tour-web
      spec:
        replicas: 3
        minReadySeconds: 2
        strategy:
          rollingUpdate:
            maxSurge: 1
            maxUnavailable: 0
        selector:
          matchLabels:
            app: tour-web
        template:
          metadata:
            labels:
              app: tour-web
          spec:
            containers:
              - name: web
                image: nginx:1.28
    expect: 201
  - title: Change the image
    text: Any change to the Pod template starts a rollout. Keep an eye on the picture.
    after: A second ReplicaSet grows by one Pod at a time, and the first shrinks only as the new Pods become available.
    request: PATCH /apis/apps/v1/namespaces/default/deployments/tour-web
    patch: strategic
    body: |
      spec:
        template:
          spec:
            containers:
              - name: web
                image: nginx:1.29
    expect: 200
  - title: Roll back
    text: The old ReplicaSet is kept, with no Pods. A rollback is nothing more than putting its template back.
    after: No third ReplicaSet appears. The first one matches the template, and grows again.
    request: PATCH /apis/apps/v1/namespaces/default/deployments/tour-web
    patch: strategic
    body: |
      spec:
        template:
          spec:
            containers:
              - name: web
                image: nginx:1.28
    expect: 200
  - title: Delete it, dependents first
    text: With `Foreground`, an owner stays until the garbage collector has removed what it owns.
    after: The Pods go first, then the ReplicaSets, and the Deployment last.
    request: DELETE /apis/apps/v1/namespaces/default/deployments/tour-web?propagationPolicy=Foreground
    expect: 200
