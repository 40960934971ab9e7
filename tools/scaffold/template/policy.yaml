# The policy that "make check" tests. The first two entries permit, and @NAME@ objects.
version: 1
stack:
  - module: command
    with: {allow: ["*"]}
  - module: filesystem
    with: {write: [.], unknown: allow}
  - module: ./@NAME@.so
    with: {endings: [.lock]}
