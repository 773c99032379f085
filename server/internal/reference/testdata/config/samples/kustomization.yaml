resources:
- v1_gadget.yaml
- v1beta1_gadget.yaml
