# Reached from outside, scaled by load, and fenced in. The replicas' PostgreSQL is the entry DATABASE_URL of the Secret.
existingSecret: quorum-keys
settings:
  audit:
    url: ${DATABASE_URL}
ingress:
  enabled: true
  className: nginx
  host: llm.example.com
  tlsSecret: llm-tls
httpRoute:
  enabled: true
  parentRefs:
    - {name: public, namespace: gateways}
  hostnames: [llm.example.com]
autoscaling:
  enabled: true
podDisruptionBudget:
  enabled: true
  maxUnavailable: 25%
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: gateways}
  egress:
    - ports: [{port: 443}, {port: 5432}]
