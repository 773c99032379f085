objects:
  - /apis/apiextensions.k8s.io/v1/customresourcedefinitions/sites.tour.example.com
  - /apis/tour.example.com/v1/namespaces/default/sites/tour-site
  - /api/v1/namespaces/default/configmaps/tour-site
  - /api/v1/namespaces/kube-public/configmaps/tour-site.default
steps:
  - title: Define a kind
    text: A Site has a title. Its status is a subresource, for its controller to write.
    after: The server now has Sites.
    request: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
    body: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: sites.tour.example.com
      spec:
        group: tour.example.com
        scope: Namespaced
        names: {kind: Site, plural: sites}
        versions:
          - name: v1
            served: true
            storage: true
            subresources: {status: {}}
            schema:
              openAPIV3Schema:
                type: object
                required: [spec]
                properties:
                  spec:
                    type: object
                    required: [title]
                    properties:
                      title: {type: string}
                  status:
                    type: object
                    properties:
                      published: {type: string}
                      host: {type: string}
    expect: 201
  - title: Create a Site
    text: This says what you want.
    after: It is stored, and nothing else happens.
    request: POST /apis/tour.example.com/v1/namespaces/default/sites
    body: |
      apiVersion: tour.example.com/v1
      kind: Site
      metadata:
        name: tour-site
      spec:
        title: Hello
    expect: 201
  - title: Start a controller
    text: Its reconcile function gets only a name. It reads the Site, applies a ConfigMap with the page, and reports in the status.
    after: The log shows that its own writes woke it again, and that the next run changed nothing.
    controller: pages
    expect: 0
  - title: Delete its work
    text: The ConfigMap names the Site as its owner, and the controller `owns` ConfigMaps.
    after: The log shows the deletion as the cause of a reconcile.
    request: DELETE /api/v1/namespaces/default/configmaps/tour-site
    awaits: index.html
    expect: 200
  - title: Find it back
    text: The code has no case for a deletion. It only makes things as they should be.
    after: “Managers” shows that `site-controller` wrote it. Change the page's HTML in the code and press Restart, if you like.
    request: GET /api/v1/namespaces/default/configmaps/tour-site
    awaits: index.html
    otherwise: If the controller is not running, press Start above and run the step again.
    expect: 200
  - title: Add a finalizer
    text: The Site now also gets a DNS record, played by a ConfigMap in `kube-public`. No owner reference reaches there, so the controller must clean up itself.
    after: The code adds its finalizer before it makes the record.
    controller: finalizer
    expect: 0
  - title: Read the Site
    text: See what the controller has added.
    after: It has the finalizer, and a `host` in its status.
    request: GET /apis/tour.example.com/v1/namespaces/default/sites/tour-site
    awaits: tour-site.example.com
    expect: 200
  - title: Delete it while the controller is down
    text: This stops the controller first.
    after: The Site has a `deletionTimestamp`, and stays.
    request: DELETE /apis/tour.example.com/v1/namespaces/default/sites/tour-site
    stopsController: true
    expect: 200
  - title: Start the controller again
    text: It missed the event, but it begins with a list.
    after: It removed the record, and then its finalizer.
    controller: finalizer
    expect: 0
  - title: Look for the Site
    text: This last step also stops the controller and deletes the definition.
    after: It is gone, and the garbage collector took the page that it owned. The code stays under “Your controller”.
    request: GET /apis/tour.example.com/v1/namespaces/default/sites/tour-site
    awaits: NotFound
    otherwise: If the controller is not running, press Start above and run the step again.
    cleansUp: true
    expect: 404
