apiVersion: chart.example.com/v1
kind: Gadget
metadata:
  name: {{ .Release.Name }}
spec:
  colour: {{ .Values.colour }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }} }
  template:
    metadata:
      labels: {app: {{ .Release.Name }} }
    spec:
      containers:
        - name: shop
          image: shop:{{ .Values.colour }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ .Release.Name }} }
  ports: [{port: 80}]
{{- if eq .Values.colour "blue" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: only-in-blue
{{- end }}
