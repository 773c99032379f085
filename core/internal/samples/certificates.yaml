apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: shopkeeper}
spec:
  signerName: kubernetes.io/kube-apiserver-client
  usages: [client auth]
  expirationSeconds: 86400
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIZk1JR0dBZ0VBTUNReERUQUxCZ05WQkFvTUJITm9iM0F4RXpBUkJnTlZCQU1NQ25Ob2IzQnJaV1Z3WlhJdwpXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQ0FBU001ck9sd2F3Q1ZDV3lFUXFZWkowTFpYQVhtZmgrClAvK2NobERkN3hBcHpXVkhvN1RkYzJVc2VmSk83NnVYYVU2MWd6WHFvNlVrZ0RoVlNGRERYQlQwb0FBd0NnWUkKS29aSXpqMEVBd0lEU0FBd1JRSWdkTGc5QzZ1YkdpQitFcUNMeU5pZHIyejh6SWdTOThORldpM2daUFpsUERrQwpJUURLNFVveEpwNjdyQTVGUDZ4cDlUanQyUHZGdjFrdnFzUkczeWJqMHpYWERBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
apiVersion: certificates.k8s.io/v1
kind: ClusterTrustBundle
metadata: {name: shop-roots}
spec:
  trustBundle: |
    -----BEGIN CERTIFICATE-----
    MIIBfzCCASWgAwIBAgIUBhk1q7lqRTgVqUvUXs6kmXKulQIwCgYIKoZIzj0EAwIw
    FDESMBAGA1UEAwwJU2hvcCByb290MCAXDTI2MTIyNjIxNDAyM1oYDzIxMjYxMjAy
    MjE0MDIzWjAUMRIwEAYDVQQDDAlTaG9wIHJvb3QwWTATBgcqhkjOPQIBBggqhkjO
    PQMBBwNCAASM5rOlwawCVCWyEQqYZJ0LZXAXmfh+P/+chlDd7xApzWVHo7Tdc2Us
    efJO76uXaU61gzXqo6UkgDhVSFDDXBT0o1MwUTAdBgNVHQ4EFgQUwNsf5UlUNNNz
    BxeqSzZplvrucaUwHwYDVR0jBBgwFoAUwNsf5UlUNNNzBxeqSzZplvrucaUwDwYD
    VR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNIADBFAiEA9AY5FdSUzV3t7wt3/5uo
    ee0DQ+WQAIrxYqsYwuqU6wQCIAKDktF7lmfEURierIt9ST4B1s8Z3E0B8U8gkRvR
    OP1P
    -----END CERTIFICATE-----
---
apiVersion: certificates.k8s.io/v1
kind: PodCertificateRequest
metadata: {name: web}
spec:
  signerName: example.com/shop
  podName: web
  podUID: 6f1f5e0c-0000-4000-8000-000000000001
  serviceAccountName: default
  serviceAccountUID: 6f1f5e0c-0000-4000-8000-000000000002
  nodeName: node-1
  nodeUID: 6f1f5e0c-0000-4000-8000-000000000003
  stubPKCS10Request: MIG6MGICAQAwADBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABIzms6XBrAJUJbIRCphknQtlcBeZ+H4//5yGUN3vECnNZUejtN1zZSx58k7vq5dpTrWDNeqjpSSAOFVIUMNcFPSgADAKBggqhkjOPQQDAgNIADBFAiB8tr3v9DS9WJFq2xUggYrEE2Upmrgl2N7EX7DN8H3YCgIhANrFrB7L45AtWJ0TPTePTXxF4RhT20C4jD/ls37b8CL2
