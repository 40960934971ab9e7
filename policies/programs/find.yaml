find:
  traits: [words, expression]
  options:
    flag: ["(", ")", "!", ",", -delete, -H, -L, -P, -O=, -print, -print0, -ls, -prune, -quit,
           -o -or, -a -and, -not, -depth, -empty, -xdev -mount, -follow, -daystart]
    text: [-name, -iname, -path -wholename, -ipath -iwholename, -regex, -iregex, -lname, -ilname,
           -type, -xtype, -size, -perm, -user, -group, -uid, -gid, -links, -inum, -fstype, -used,
           -maxdepth, -mindepth, -regextype, -printf, -context, -D,
           -atime, -ctime, -mtime, -amin, -cmin, -mmin, -newer, -anewer, -cnewer, -samefile,
           -neweraa, -newerac, -neweram, -newerat, -newerca, -newercc, -newercm, -newerct,
           -newerma, -newermc, -newermm, -newermt, -newerBt]
    read: [-files0-from]
    write: [-fprint, -fprint0, -fls]
    write text: [-fprintf]
    command+each: [-exec, -ok]
    command+each+elsewhere: [-execdir, -okdir]
  operands: [read...]
  default: .
  when:
    - {given: -files0-from, default: null}
    - {given: -delete, operands: [write...], also: {delete: null}}
fd, fdfind:
  traits: [exact]
  options:
    text: [-e --extension, -t --type, -d --max-depth, --min-depth, -E --exclude, -S --size,
           -c --color, -j --threads, -o --owner, --changed-within, --changed-before, --max-results]
    read: [--search-path, --ignore-file]
    folder: [--base-directory]
    command+each+append: [-x --exec, -X --exec-batch]
  operands: [text, read...]
  default: .
