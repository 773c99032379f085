apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: printers.example.com}
spec:
  selectors: [{cel: {expression: device.driver == "printers.example.com"}}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: out-of-paper}
spec:
  deviceSelector: {driver: printers.example.com, device: receipts}
  taint: {key: example.com/out-of-paper, effect: NoSchedule}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: printer}
spec:
  devices:
    requests: [{name: printer, exactly: {deviceClassName: printers.example.com}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: printer}
spec:
  spec:
    devices:
      requests: [{name: printer, exactly: {deviceClassName: printers.example.com}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: shop-printers}
spec:
  driver: printers.example.com
  allNodes: true
  pool: {name: shop, generation: 1, resourceSliceCount: 1}
  devices: [{name: receipts, attributes: {colour: {bool: false}}}]
