apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: stocktaking}
spec:
  priorityLevelConfiguration: {name: stocktaking}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: stocktaker, namespace: $NAMESPACE}}]
      resourceRules: [{verbs: [list], apiGroups: [example.com], resources: [widgets], namespaces: ["*"]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: stocktaking}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 5, limitResponse: {type: Reject}}
---
apiVersion: storagemigration.k8s.io/v1
kind: StorageVersionMigration
metadata: {name: widgets}
spec:
  resource: {group: example.com, resource: widgets}
