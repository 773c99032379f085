apiVersion: example.com/v1beta1
kind: Gadget
metadata:
  name: scaffolded
spec:
  # Add fields here
