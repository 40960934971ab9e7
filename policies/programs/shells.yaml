sh, dash, ash:
  traits: [wrapper, ordered, shell, exact]
  options:
    flag: [-c, -s, -, -i, -l --login, --version, --help]
    setting: [-o]
    opaque: [-O, --rcfile --init-file -rcfile -init-file]
    # The first few change how the text is read. bash takes the rest for its long options, and
    # other shells take them for clusters.
    flag+opaque: [-f, -k, -P, -a, -B, --posix,
                  -login, -norc, -noprofile, -noediting, -posix, -verbose, -version, -help, -debug,
                  -debugger, -restricted, -protected, -wordexp, -pretty-print, -dump-strings,
                  -dump-po-strings, --debugger]
  harmless: [errexit, nounset, pipefail, xtrace, verbose, noclobber]
  operands: [script, text...]
  default: "-"
  when:
    - {given: -s, operands: [text...], also: {script: "-"}}
    - {given: -c, operands: [shell, text...], default: ""}
    - {given: [--version, --help], operands: [text...]}
bash:
  like: sh
  traits: [wrapper, ordered, shell, exact, bash]
# These have syntax of their own that runs commands, so they need a permit themselves.
zsh, ksh, mksh, fish, csh, tcsh, rbash:
  like: sh
  traits: [ordered, shell, exact]
