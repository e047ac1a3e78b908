apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: towerline
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: towerline}
  policyTypes: [Ingress, Egress]
  ingress:
    # Put this label on the namespaces of your application and of Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: {towerline-client: "true"}
      ports:
        - port: http
        - port: grpc
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # The bucket. For a store inside the cluster, add its port.
    - ports:
        - port: 443
    # Where GKE's Workload Identity hands out tokens, with and without Dataplane V2.
    - to:
        - ipBlock: {cidr: 169.254.169.254/32}
        - ipBlock: {cidr: 169.254.169.252/32}
      ports:
        - port: 80
        - port: 988
