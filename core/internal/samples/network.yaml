apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: public
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: web, port: {name: http}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec: {controller: example.com/ingress}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-shop-reaches-cache}
spec:
  podSelector: {matchLabels: {app: cache}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: shop}}}]
      ports: [{port: 6379}]
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: more-services}
spec: {cidrs: [10.200.0.0/24]}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.30}
spec:
  parentRef: {group: example.com, resource: gateways, name: edge, namespace: $NAMESPACE}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: outside-queue-1
  labels: {kubernetes.io/service-name: outside-queue, endpointslice.kubernetes.io/managed-by: example.com}
addressType: IPv4
endpoints: [{addresses: [192.0.2.21], conditions: {ready: true}}]
ports: [{name: amqp, port: 5672}]
