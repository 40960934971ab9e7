# Programs that show names and sizes. They read no contents, so none of their reads is recursive.
ls, dir:
  options:
    flag: [-l, -a --all, -R --recursive, --color, --hide-control-chars]
    text: [-I --ignore, --hide, -w --width, -T --tabsize, --sort, --time, --time-style, --format,
           --block-size, --quoting-style, --indicator-style]
  operands: [read...]
  default: .
tree:
  traits: [exact]
  options: {text: [-L, -P, -I, -H, -T, --filelimit, --sort, --charset, --timefmt], write: [-o]}
  operands: [read...]
  default: .
du:
  options:
    flag: [--time]
    text: [-d --max-depth, -B --block-size, -t --threshold, --exclude, --time-style]
    read: [-X --exclude-from, --files0-from]
  operands: [read...]
  default: .
df:
  options: {text: [-B --block-size, -t --type, -x --exclude-type]}
stat:
  options: {text: [-c --format, --printf, --cached]}
  operands: [read...]
file:
  options:
    text: [-e --exclude, -F --separator, -P --parameter]
    read: [-m --magic-file, -f --files-from]
  operands: [read...]
readlink, realpath:
  options: {text: [--relative-to, --relative-base]}
  operands: [read...]
