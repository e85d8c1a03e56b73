# What `check` holds the workspace to, here and in the tests of `make test`.
version: 1
owner: interop
mode: enforce
security_groups:
  - name: no-open-admin
    match: {tags: {env: prod}}
    forbid: [{protocol: tcp, ports: [22, 3389], from: internet}]
network_acls:
  - name: no-open-admin
    match: {vpc: main}
    forbid: [{protocol: tcp, ports: 22, from: internet}]
rds:
  - name: private
    match: {all: true}
    publicly_accessible: false
    backup_retention_days: {min: 7}
dns_records:
  - {name: www, zone: shop.example, record: www, type: A, values: [192.0.2.10]}
  - {name: spf, zone: shop.example, record: "@", type: TXT, values: ["v=spf1 -all"]}
