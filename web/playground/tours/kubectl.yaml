objects:
  - /apis/apps/v1/namespaces/default/deployments/tour-shop
  - /apis/rbac.authorization.k8s.io/v1/namespaces/default/roles/tour-reader
  - /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/tour-reader
  - /api/v1/namespaces/default/secrets/sh.helm.release.v1.tour-chart.v1
  - /apis/apps/v1/namespaces/default/deployments/tour-chart
  - /api/v1/namespaces/default/services/tour-chart
  - /api/v1/namespaces/default/serviceaccounts/tour-chart
workloads: true
steps:
  - title: Apply a file
    text: The first command writes a manifest and sends nothing. Watch the terminal's Requests for the second.
    after: No request is called apply. kubectl asked for the object, got 404, and created it. Click the POST, and you find the whole file a second time, in the annotation `last-applied-configuration`.
    command: |
      kubectl create deployment tour-shop --image=nginx:1.28 \
        --dry-run=client -o yaml > tour-shop.yaml
      kubectl apply -f tour-shop.yaml
    expect: 0
  - title: Get a table
    text: kubectl knows no kind's columns.
    after: Open the GET. Its `Accept` header asks for a Table, so the server chose the columns, as it does for a custom kind.
    command: kubectl get deployment tour-shop
    expect: 0
  - title: See what would change
    text: This edits the file, and compares it with the cluster.
    after: A diff is a PATCH with `dryRun=All`. The server did all but store the result, so defaults and admission are in it. The exit status 1 says that there is a difference.
    command: |
      sed -i 's/nginx:1.28/nginx:1.29/' tour-shop.yaml
      kubectl diff -f tour-shop.yaml
    expect: 1
  - title: Apply it again
    text: This time the object exists.
    after: kubectl compared the file, the annotation and the object, and sent a patch of the difference alone. Open it to see how the container is found by its name.
    command: |
      kubectl apply -f tour-shop.yaml
      kubectl rollout status deployment tour-shop
    expect: 0
  - title: Scale, and watch
    text: A watch does not end by itself. When you have seen the Pods run, press Stop in the terminal, or Ctrl+C there.
    after: Scaling patched the subresource `scale`. Then `-w` was a list, and one request with `watch=true` from the list's `resourceVersion`.
    command: |
      kubectl scale deployment tour-shop --replicas=3
      kubectl get pods -l app=tour-shop -w
    expect: 130
  - title: Two kinds of dry run
    text: A name cannot have capitals. See who notices.
    after: The client's dry run wrote nothing to the server, and so passed. The server's was a POST with `dryRun=All`, and was refused with 422.
    command: |
      kubectl create configmap Tour --dry-run=client
      kubectl create configmap Tour --dry-run=server
    expect: 1
  - title: Let the server apply
    text: The file still says one replica. With `--server-side`, kubectl sends it as it is, and the server works out the change.
    after: The server knows which manager set each field, and `kubectl scale` set this one, so the answer is 409. Open the PATCH and send it, to see the line at fault.
    command: kubectl apply --server-side -f tour-shop.yaml
    expect: 1
  - title: Be someone else
    text: An administrator may act as any user.
    after: "`--as` is only the header `Impersonate-User`. No role is bound to jane, so the answer is 403."
    command: kubectl get pods --as jane
    expect: 1
  - title: Give her a role
    text: A Role says what may be done, and a RoleBinding says by whom.
    after: The same GET now has 200. `auth can-i` asks without trying, by creating a SelfSubjectAccessReview, and says no to deleting.
    command: |
      kubectl create role tour-reader --verb=get,list --resource=pods
      kubectl create rolebinding tour-reader --role=tour-reader --user=jane
      kubectl get pods --as jane
      kubectl auth can-i delete pods --as jane
    expect: 1
  - title: Install a chart
    text: Helm fills in a chart's templates itself, and has no part that runs in the cluster.
    after: The API knows nothing of releases. Helm applied each object, and keeps what it installed in a Secret, one for each revision.
    command: |
      helm create tour-chart
      helm install tour-chart ./tour-chart
      kubectl get secrets -l owner=helm
    expect: 0
  - title: Clean up
    text: Helm reads that Secret to learn what to delete.
    after: No request deleted a Pod. The garbage collector did that, once their owners were gone.
    command: |
      helm uninstall tour-chart
      kubectl delete deployment/tour-shop role/tour-reader rolebinding/tour-reader
      rm -r tour-chart tour-shop.yaml
    expect: 0
