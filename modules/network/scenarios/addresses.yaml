# Decisions only: nothing here is ever contacted.
name: any host means any public host
policy:
  stack:
    - module: network
      with:
        allow: ['*']
cases:
  - {call: {tool: http_request, args: {url: 'http://172.32.0.1/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://172.31.255.255/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://100.128.0.1/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://100.64.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://192.0.0.9/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://192.0.0.8/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://198.19.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://224.0.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://255.255.255.255/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://169.254.1.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://0/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://10.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://0xa000001/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://2130706433/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://0177.0.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://127.0.0.1./'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://%31%32%37.0.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://１２７．0.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[::]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[0:0:0:0:0:0:0:1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[::ffff:8.0.0.1]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[::ffff:7f00:1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[::10.0.0.1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[64:ff9b::8.0.0.1]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[64:ff9b::10.0.0.1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[2002:800:1::]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[2002:a00:1::]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[2600::5efe:a00:1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[2001:20::1]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[2001:2::1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[2001:db8::1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[fd00::1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[fe80::1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://LOCALHOST./'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://a.localhost/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://localhost.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://db.internal/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://printer.local/'}}, expect: deny, code: private-address}
---
name: a rule that names a private address allows it
policy:
  stack:
    - module: network
      with:
        allow: [10.1.0.0/16, '192.168.1.5:8080', '172.16.0.0/12:*', 'fd12::/16', '[::1]:81',
                'localhost:3000', '*.corp.internal']
cases:
  - {call: {tool: http_request, args: {url: 'http://10.1.255.1/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[::ffff:10.1.0.1]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[64:ff9b::10.1.0.1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://10.2.0.1/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://10.1.0.1:22/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://192.168.1.5:8080/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://192.168.1.6:8080/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://172.20.0.1:9/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[fd12:1::1]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[fd13::1]/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://[::1]:81/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://localhost:3000/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://localhost:3001/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://wiki.corp.internal/'}}, expect: allow}
---
name: no rule or pin allows cloud metadata
policy:
  stack:
    - module: network
      with:
        allow: ['*', 0.0.0.0/0, '::/0', internal]
        hosts: {near.test: 169.254.169.253, meta.test: 169.254.169.254}
cases:
  - {call: {tool: http_request, args: {url: 'http://169.254.169.253/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://169.254.169.254/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://0xa9fea9fe/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://[::ffff:a9fe:a9fe]/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://[2002:a9fe:a9fe::]/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://[2001:0:800:1::5601:5601]/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://168.63.129.16/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://[fd00:ec2::253]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[fd00:ec2::254]/'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://Metadata.Google.Internal./'}}, expect: deny, code: cloud-metadata}
  - {call: {tool: http_request, args: {url: 'http://near.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://meta.test/'}}, expect: deny, code: cloud-metadata}
---
name: a pin vouches for an address but not for its name
policy:
  stack:
    - module: network
      with:
        allow: [db.test, old.test]
        deny: [10.9.0.0/16]
        hosts: {DB.test: 10.0.0.5, old.test: 10.9.0.5, other.test: 10.0.0.6}
cases:
  - {call: {tool: http_request, args: {url: 'http://db.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://10.0.0.5/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'http://old.test/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'http://other.test/'}}, expect: deny, code: not-listed}
---
name: a private address becomes a question only if a rule names it
policy:
  unmatched: ask
  stack:
    - module: network
      with:
        allow: [a.test]
        ask: ['*:80', 10.0.0.7]
cases:
  - {call: {tool: http_request, args: {url: 'https://b.test/'}}, expect: ask}
  - {call: {tool: http_request, args: {url: 'http://b.test/'}}, expect: ask, code: needs-approval}
  - {call: {tool: http_request, args: {url: 'http://10.0.0.7/'}}, expect: ask, code: needs-approval}
  - {call: {tool: http_request, args: {url: 'http://10.0.0.8/'}}, expect: deny, code: private-address}
  - {call: {tool: http_request, args: {url: 'https://10.0.0.8/'}}, expect: deny, code: private-address}
---
name: optional lists unite on private addresses too
policy:
  stack:
    - {module: network, control: optional, with: {allow: ['*']}}
    - {module: network, control: optional, with: {allow: [10.0.0.7]}}
cases:
  - {call: {tool: http_request, args: {url: 'https://a.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://10.0.0.7/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://10.0.0.8/'}}, expect: deny}
---
name: a required list keeps a script from allowing a private address
policy:
  stack:
    - {module: lua, with: {source: "function decide() return 'allow' end"}}
    - {module: network, with: {allow: ['*']}}
cases:
  - {call: {tool: http_request, args: {url: 'https://a.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://10.0.0.8/'}}, expect: deny, code: private-address}
