name: domains, subdomains and ports
policy:
  stack:
    - module: network
      with:
        allow: [api.test, '*.cdn.test', 'db.test:8443', 'dev.test:8000-8099', 'any.test:*',
                {host: only.test, subdomains: false}]
        ask: [beta.api.test, review.test]
        deny: [admin.api.test, 'any.test:25', old.beta.api.test]
cases:
  - {call: {tool: http_request, args: {url: 'https://api.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://V2.API.test./x'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://api.test:8443/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://myapi.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test.other.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://api.test@other.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://other.test#@api.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://user:word@api.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://a.cdn.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://cdn.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://db.test:8443/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://db.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'http://dev.test:8099/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://dev.test:8100/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'http://any.test:24/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://any.test:25/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://only.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://a.only.test/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://x.admin.api.test:9/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'https://beta.api.test/'}}, expect: ask, code: needs-approval}
  - {call: {tool: http_request, args: {url: 'https://review.test:9/'}}, expect: ask, code: needs-approval}
  - {call: {tool: http_request, args: {url: 'https://old.beta.api.test/'}}, expect: deny, code: denied-host}
---
name: a pasted rule means what the clean one does
policy:
  stack:
    - module: network
      with:
        allow: ['https://Example.com/', ' http://a.test:8080 ', 'https://b.test/docs', Bücher.test]
        deny: ['https://No.Example.com./']
cases:
  - {call: {tool: http_request, args: {url: 'http://www.example.com/a'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://example.com:444/'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'http://no.example.com:81/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'http://a.test:8080/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://b.test/docs/a'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://b.test/other'}}, expect: deny, code: not-listed}
  - {call: {tool: http_request, args: {url: 'https://xn--bcher-kva.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://BÜCHER。test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://bucher.test/'}}, expect: deny, code: not-listed}
---
name: a URL that parsers read differently is refused
policy:
  stack:
    - module: network
      with:
        allow: ['*']
cases:
  - {call: {tool: http_request, args: {url: 'https://a.test/b\c'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://a.test\@b.test/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https://a@a.test@b.test/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'ssh://b.test%2F@a.test/'}}, expect: deny, code: bad-url}
  - {call: {tool: http_request, args: {url: 'git://a.test/@[b.test]/'}}, expect: deny, code: bad-url}
  - {call: {tool: http_request, args: {url: 'https://a%2F@a.test/@[b]'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://a%40a.test@b.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https:a.test/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https:///a.test/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https://a.test;.b.test/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https://a..test/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https://a.test:0/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https://a.test:65979/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'http://8.0.0.1/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://010.0.0.1/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'http://1.2.3.4.5/'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'https://a.test/a/%2e%2e/b'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://a.test/a//%2e%2e/b'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'file:///etc/hostname'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'file://a.test/etc/hostname'}}, expect: deny}
  - {call: {tool: http_request, args: {url: 'a.test/page'}}, expect: deny}
---
name: an entry that only objects leaves other hosts to its neighbours
policy:
  stack:
    - {module: network, with: {deny: [b.test, localhost, 10.9.0.0/16]}}
    - {module: network, with: {allow: ['*', 10.0.0.0/8, 127.0.0.0/8, '::/0']}}
cases:
  - {call: {tool: http_request, args: {url: 'https://a.test/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'https://b.test/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'http://10.8.0.1/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://10.9.0.1/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'http://[64:ff9b::10.8.0.1]/'}}, expect: allow}
  - {call: {tool: http_request, args: {url: 'http://[64:ff9b::10.9.0.1]/'}}, expect: deny, code: denied-host}
  - {call: {tool: http_request, args: {url: 'http://127.0.0.2/'}}, expect: deny, code: denied-host}
