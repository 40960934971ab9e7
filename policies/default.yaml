# What holds when no other policy is found: any program may run, in the sandbox, with the workspace
# writable and no network. Include this file, or its part `protections`, to build on it.
version: 1
include: [protections]
stack:
  # The sandbox holds the rules on files and hosts for commands that cannot be read beforehand.
  - module: command
    with:
      allow: ["*"]
      deny:
        - apt install
        - apt-get install
        - cargo install
        - conda install
        - dnf install
        - gem install
        - go install
        - npm ci
        - npm install
        - pip install
        - pipx install
        - pnpm add
        - pnpm install
        - uv add
        - uv pip install
        - yarn add
        - yarn install
        - yum install
      opaque: allow

  - module: filesystem
    with:
      read: [/usr, /bin, /sbin, /lib, /lib64]
      write: [.]
      unknown: allow

  - module: resource
  - module: audit
