# Builtins that change nothing outside their own shell.
":, true, false, cd, pushd, popd, dirs, pwd, exit, return, break, continue, shift, wait":
  traits: [builtin, ordered]
set, unset, export, local, declare, typeset, readonly, read, getopts, umask, ulimit:
  traits: [builtin, ordered]
# The shell's reader follows the text that these run, and makes their risky forms opaque.
eval, trap, shopt, let, mapfile, readarray, hash, jobs:
  traits: [builtin, ordered]
"test, [":
  traits: [builtin, words]

# Programs that neither touch files nor have options with values worth telling apart.
echo, printf, sleep, seq, yes, id, whoami, uname, which, type, basename, dirname, expr, printenv:
  traits: [ordered]
tr, nproc, uptime, kill, ps, free: {}

date:
  options:
    text: [-d --date, -s --set, -I= --iso-8601=, --rfc-3339]
    read: [-f --file, -r --reference]
    flag: [-u --utc --universal, -R --rfc-email]
