apiVersion: example.com/v1
kind: Gadget
metadata:
  name: full
  namespace: system
spec:
  size: 3
