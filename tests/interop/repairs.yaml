# Asks for what the workspace leaves out, so that its next apply would undo the repairs.
version: 1
owner: interop
mode: enforce
security_groups:
  - name: monitoring
    match: {name: [inline, classic]}
    require:
      ingress: [{protocol: tcp, ports: 9100, cidr: 10.7.0.0/16}]
rds:
  - {name: protected, match: {name: orders}, deletion_protection: true}
