name: an allow rule limits methods and paths
policy:
  stack:
    - module: network
      with:
        allow:
          - {host: docs.test, methods: [GET, head]}
          - {host: api.test, path: /v1/}
          - {host: api.test, path: '/repos/*/issues', methods: POST}
cases:
  - {call: {tool: http_request, args: {url: 'https://docs.test/a'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://docs.test/a', method: HEAD}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://docs.test/a', method: POST}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/a/b?c=/admin'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/%761/a%2fb'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/v10'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/V1/a'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/admin?/v1/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/../admin'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/%2E%2e/admin'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/..%2fadmin'}}, expect: deny, code: unknown-request}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/..\admin'}}, expect: deny, code: unknown-request}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/..;/admin'}}, expect: deny, code: unknown-request}
  - {call: {tool: http_request, args: {url: 'https://api.test/v1/%252e%252e/admin'}}, expect: deny, code: unknown-request}
  - {call: {tool: http_request, args: {url: 'https://api.test/repos/a/issues/7', method: POST}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/repos/a/b/issues', method: POST}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/repos/a%2fb/issues', method: POST}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test/repos/a/issues'}}, expect: deny, code: not-listed}
---
name: a deny rule holds for every spelling of its path
policy:
  stack:
    - module: network
      with:
        allow: [api.test]
        deny: [{host: api.test, path: /admin}, {host: api.test, methods: [DELETE]}]
cases:
  - {call: {tool: http_request, args: {url: 'https://api.test/administer'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/a/admin'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/admin'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/ADMIN/a'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test//admin/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/%61dmin'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/%2561dmin'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/admin;a'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/admin%2fa'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/a/../admin'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/a/..%2fadmin'}}, expect: deny, code: unknown-request}
  - {call: {tool: http_request, args: {url: 'https://api.test/admin%00'}}, expect: deny, code: unknown-request}
  - {call: {tool: http_request, args: {url: 'https://api.test/a', method: PUT}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test/a', method: DELETE}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://api.test/a', method: delete}}, expect: deny}
---
name: 'a host known only at run time, with unknown: allow'
policy:
  stack:
    - {module: command, with: {allow: [curl], opaque: allow}}
    - {module: filesystem, with: {write: [.], unknown: allow}}
    - {module: network, with: {unknown: allow, allow: [a.test], deny: [b.test]}}
cases:
  - {call: 'curl "https://$NAME/"', expect: allow}
---
name: 'a host known only at run time, with unknown: ask'
policy:
  stack:
    - {module: command, with: {allow: [curl], opaque: allow}}
    - {module: filesystem, with: {write: [.], unknown: allow}}
    - {module: network, with: {unknown: ask, allow: [a.test], deny: [b.test]}}
cases:
  - {call: 'curl "https://$NAME/"', expect: ask, code: unknown-host}
---
name: 'a host known only at run time, with unknown: deny'
policy:
  stack:
    - {module: command, with: {allow: [curl], opaque: allow}}
    - {module: filesystem, with: {write: [.], unknown: allow}}
    - {module: network, with: {unknown: deny, allow: [a.test], deny: [b.test]}}
cases:
  - {call: 'curl "https://$NAME/"', expect: deny, code: unknown-host}
---
name: 'a host known only at run time, with unknown: allow and all denied'
policy:
  stack:
    - {module: command, with: {allow: [curl], opaque: allow}}
    - {module: filesystem, with: {write: [.], unknown: allow}}
    - {module: network, with: {unknown: allow, allow: [a.test], deny: ['*']}}
cases:
  - {call: 'curl "https://$NAME/"', expect: deny, code: denied-host}
