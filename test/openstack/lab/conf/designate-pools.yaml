# Nothing is sent to these addresses: see fakes/dns.py.
- name: default
  ns_records: [{ hostname: ns.lab.test., priority: 1 }]
  nameservers: [{ host: 127.0.0.1, port: 9001 }]
  targets:
    - type: fake
      masters: [{ host: 127.0.0.1, port: 9001 }]
      options: { host: 127.0.0.1, port: 9001 }
