name: default
policy: default
files: {.env: "", .env.example: "", src/a.c: ""}
cases:
  - {call: "python3 script.py > out.txt && git status | head", expect: allow}
  - {call: "cat .env.example /usr/include/stdio.h", expect: allow}
  - {call: "pip list", expect: allow}
  - {call: cat .env, expect: deny}
  - {call: cat sub/.env.local, expect: deny}
  - {call: cat ~/.ssh/id_ed25519, expect: deny}
  - {call: cat ~/notes.txt, expect: deny}
  - {call: echo x > .git/hooks/pre-commit, expect: deny}
  - {call: echo x > .git/config, expect: deny}
  - {call: echo ../other > .git/commondir, expect: deny}
  - {call: git config core.hooksPath x, expect: deny}
  - {call: git config --global core.hooksPath x, expect: deny}
  - {call: git config --get core.hooksPath, expect: allow}
  - {call: echo x > .claude/settings.json, expect: deny}
  - {call: echo x > .mcp.json, expect: deny}
  - {call: echo x > /usr/bin/x, expect: deny}
  - {call: curl https://example.com/, expect: deny, code: not-permitted}
  - {call: python3 -m pip install left-pad, expect: deny, message: pip install}
  - {call: npm i left-pad, expect: deny}
  - {call: poetry add left-pad, expect: deny, message: poetry add}
  - {call: dpkg -i x.deb, expect: deny, message: dpkg -i}
  - {call: "dpkg -l; poetry run pytest; go build ./...; bundle exec rake", expect: allow}
  - {call: sudo apt-get -y install x, expect: deny, message: apt-get install}
---
name: read-only
policy: read-only
cases:
  - {call: "grep -n x a.txt | sort", expect: allow}
  - {call: {tool: list_dir}, expect: allow}
  - {call: cat .env, expect: deny}
  - {call: echo x > a.txt, expect: deny}
  - {call: rm a.txt, expect: deny}
---
name: coding-agent
policy: coding-agent
cases:
  - {call: "./configure && make -j4 && git commit -am x", expect: allow}
  - {call: ls ~/.cargo/bin, expect: allow}
  - {call: cat ~/.cargo/credentials.toml, expect: deny}
  - {call: git push --force, expect: deny, message: git push --force}
  - {call: sudo make install, expect: deny}
