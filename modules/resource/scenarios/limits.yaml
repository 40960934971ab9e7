name: the smallest stated value wins, and the default holds where none is stated
policy:
  tools: {job: {}}
  stack:
    - {module: resource, with: {memory: 1GiB, wall: 5m}}
    - {module: resource, with: {memory: 512MiB}}
    - {module: resource, when: {tools: [other]}, with: {wall: 1s}}
cases:
  - {call: {tool: job, limits: {memory: 512MiB, wall: 5m, cpu: 10s, processes: 64}}, expect: allow}
  - {call: {tool: job, limits: {memory: 513MiB}}, expect: deny, code: over-limit, message: 512MiB}
  - {call: {tool: job, limits: {wall: 301s}}, expect: deny, code: over-limit, message: 5m}
  - {call: {tool: job, limits: {cpu: 11s}}, expect: deny, code: over-limit, message: 10s}
  - {call: {tool: job, limits: {processes: 65}}, expect: deny, code: over-limit}
