resources:
- bases/example.com_gadgets.yaml
patches:
- path: owner.yaml
# - path: patches/webhook_in_gadgets.yaml
configurations:
- kustomizeconfig.yaml
