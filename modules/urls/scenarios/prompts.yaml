name: the URLs of a prompt
policy:
  include: [tools/gemini]
  stack:
    - {module: network, with: {allow: [example.com]}}
cases:
  - {call: {tool: web_fetch, args: {prompt: "Compare https://example.com/a and\nhttps://www.example.com/b"}},
     expect: allow}
  - {call: {tool: web_fetch, args: {prompt: "https://example.com/a and https://other.test/"}},
     expect: deny}
  - {call: {tool: web_fetch, args: {prompt: "https://example.com/\u00a0https://other.test/"}},
     expect: deny}
  - {call: {tool: web_fetch, args: {prompt: "https://example.com/\ufeffhttps://other.test/"}},
     expect: deny}
  - {call: {tool: web_fetch, args: {prompt: "(https://example.com/)"}},
     expect: deny, code: bad-argument}
  - {call: {tool: web_fetch, args: {prompt: "summarize other.test"}},
     expect: deny, code: bad-argument}
  - {call: {tool: web_fetch, args: {url: "https://other.test/"}}, expect: deny}
