# Jobs hold the documents' text, so only ragwell's pods may reach NATS. The cluster's network plugin must enforce this.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nats
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: ragwell
      ports:
        - port: 4222
