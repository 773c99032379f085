apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disks.example.com
parameters: {medium: ssd}
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: busy}
driverName: disks.example.com
parameters: {iops: "5000"}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: shared-files-on-worker-1}
spec:
  attacher: disks.example.com
  nodeName: worker-1
  source: {persistentVolumeName: shared-files}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disks.example.com}
spec: {attachRequired: true, storageCapacity: true}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: worker-1}
spec:
  drivers: [{name: disks.example.com, nodeID: machine-17}]
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: fast-in-north}
storageClassName: fast
nodeTopology: {matchLabels: {topology.kubernetes.io/zone: north}}
capacity: 500Gi
