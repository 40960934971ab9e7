grep, egrep, fgrep, zgrep, xzgrep, bzgrep:
  options:
    flag: [-r --recursive, -R --dereference-recursive, --binary, --color --colour]
    text: [-e --regexp, -m --max-count, -A --after-context, -B --before-context, -C --context,
           -d --directories, -D --devices, --include, --exclude, --exclude-dir, --label,
           --binary-files, --group-separator]
    read: [-f --file, --exclude-from]
  operands: [text, read...]
  when:
    - {given: [-e, -f], skip: true}
    - {given: [-r, -R, -d], recursive: true, default: .}
rg:
  traits: [exact, filter]
  options:
    flag: [--files, --type-list, -V --version, -h --help]
    text: [-e --regexp, -m --max-count, -A --after-context, -B --before-context, -C --context,
           -g --glob, --iglob, -t --type, -T --type-not, --type-add, --type-clear, -r --replace,
           -E --encoding, -j --threads, -M --max-columns, -d --max-depth, --max-filesize, --color,
           --colors, --sort, --sortr, --engine, --context-separator, --path-separator, --pre-glob]
    read: [-f --file, --ignore-file]
    opaque: [--pre, --hostname-bin]
  operands: [text, read+tree...]
  default: .
  when:
    - {given: [-e, -f], skip: true}
    - {given: --files, operands: [read...]}
    - {given: [--type-list, -V, -h], operands: [text...]}
ag, ack:
  traits: [exact, filter]
  options:
    text: [-A --after, -B --before, -G --file-search-regex, -m --max-count, --ignore, --ignore-dir,
           --depth]
    opaque: [--pager]
  operands: [text, read+tree...]
  default: .
