apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
    - name: web
      image: nginx:1.29
      ports: [{name: http, containerPort: 80}]
      resources: {requests: {cpu: 100m, memory: 64Mi}}
---
apiVersion: v1
kind: Binding
metadata: {name: web}
target: {apiVersion: v1, kind: Node, name: worker-1}
---
apiVersion: policy/v1
kind: Eviction
metadata: {name: web}
deleteOptions: {gracePeriodSeconds: 10}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: worker}
template:
  metadata: {labels: {app: worker}}
  spec:
    containers: [{name: worker, image: "busybox:1.37", command: [sleep, "3600"]}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: proxy}
spec:
  replicas: 2
  selector: {app: proxy}
  template:
    metadata: {labels: {app: proxy}}
    spec:
      containers: [{name: proxy, image: "nginx:1.29"}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Endpoints
metadata: {name: outside-database}
subsets:
  - addresses: [{ip: 192.0.2.20}]
    ports: [{name: sql, port: 5432}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {greeting: hello, log-level: info}
---
apiVersion: v1
kind: Secret
metadata: {name: database-login}
type: kubernetes.io/basic-auth
stringData: {username: shop, password: change-me}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: robot}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Namespace
metadata: {name: staging, labels: {team: shop}}
---
apiVersion: v1
kind: Node
metadata: {name: worker-1, labels: {topology.kubernetes.io/zone: north}}
spec:
  taints: [{key: example.com/dedicated, value: reports, effect: NoSchedule}]
---
apiVersion: v1
kind: Event
metadata: {name: web.cache-warmed}
involvedObject: {apiVersion: v1, kind: Pod, name: web, namespace: $NAMESPACE}
type: Normal
reason: CacheWarmed
message: Loaded 120 pages into the cache.
source: {component: cache-warmer}
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: web.cache-cleared}
regarding: {apiVersion: v1, kind: Pod, name: web, namespace: $NAMESPACE}
eventTime: "2026-01-02T03:04:05.000000Z"
type: Normal
action: Clear
reason: CacheCleared
note: Dropped 120 pages from the cache.
reportingController: example.com/cache-warmer
reportingInstance: cache-warmer-1
---
apiVersion: v1
kind: LimitRange
metadata: {name: container-defaults}
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 50m, memory: 32Mi}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: object-counts}
spec:
  hard: {services.loadbalancers: "2", count/widgets.example.com: "10"}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared-files}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteMany]
  storageClassName: shared
  nfs: {server: files.example.com, path: /exports/shop}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec:
  accessModes: [ReadWriteMany]
  storageClassName: shared
  resources: {requests: {storage: 5Gi}}
