apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: read-settings}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: robot-reads-settings}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-settings}
subjects: [{kind: ServiceAccount, name: robot, namespace: $NAMESPACE}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: list-nodes}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: support-lists-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: list-nodes}
subjects: [{kind: Group, name: support}]
---
apiVersion: authentication.k8s.io/v1
kind: TokenRequest
metadata: {name: robot}
spec: {expirationSeconds: 3600}
---
apiVersion: authentication.k8s.io/v1
kind: TokenReview
metadata: {}
spec: {token: paste-a-token-here}
---
apiVersion: authentication.k8s.io/v1
kind: SelfSubjectReview
metadata: {}
---
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
metadata: {}
spec:
  user: someone
  groups: [support]
  resourceAttributes: {verb: list, resource: nodes}
---
apiVersion: authorization.k8s.io/v1
kind: LocalSubjectAccessReview
metadata: {}
spec:
  user: someone
  resourceAttributes: {verb: get, resource: configmaps, namespace: $NAMESPACE}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
metadata: {}
spec:
  resourceAttributes: {verb: create, group: apps, resource: deployments, namespace: $NAMESPACE}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectRulesReview
metadata: {}
spec: {namespace: $NAMESPACE}
