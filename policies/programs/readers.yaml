# Programs that read files and print something.
cat, rev, zcat, bzcat, xzcat, zstdcat, md5sum, sha1sum, sha224sum, sha256sum, sha384sum, sha512sum:
  operands: [read...]
sum, cksum, b2sum, shasum:
  options: {text: [-a --algorithm, -l --length]}
  operands: [read...]
# Their options vary, so a word counts if it names a file.
bat, batcat, pr, tsort, look, sdiff, basenc, hd, json.tool:
  traits: [partial]
  operands: [read+existing...]
tac:
  options: {text: [-s --separator]}
  operands: [read...]
head, tail:
  options:
    text: [-n --lines, -c --bytes, -s --sleep-interval, --pid, --max-unchanged-stats]
    flag: [-f --follow]
  operands: [read...]
less, more, zless, zmore:
  traits: [exact]
  options: {text: [-p --pattern, -x --tabs, -P --prompt], write: [-o --log-file, -O --LOG-FILE]}
  operands: [read...]
wc:
  options: {read: [--files0-from], flag: [-l --lines, -c --bytes, -w --words, -m --chars]}
  operands: [read...]
  when: [{given: --files0-from, also: {read: null}}]
nl:
  options:
    text: [-b --body-numbering, -d --section-delimiter, -f --footer-numbering, -h --header-numbering,
           -i --line-increment, -l --join-blank-lines, -n --number-format, -s --number-separator,
           -v --starting-line-number, -w --number-width]
  operands: [read...]
cut:
  options: {text: [-b --bytes, -c --characters, -d --delimiter, -f --fields, --output-delimiter]}
  operands: [read...]
paste:
  options: {text: [-d --delimiters]}
  operands: [read...]
join:
  options: {text: [-a, -e, -j, -o, -t, -v, "-1", "-2"]}
  operands: [read...]
comm:
  options: {text: [--output-delimiter]}
  operands: [read...]
column:
  options: {text: [-c --output-width, -s --separator, -o --output-separator, -N --table-columns],
            flag: [-t --table]}
  operands: [read...]
fold, fmt, base64, base32:
  options: {text: [-w --width --wrap, -p --prefix, -g --goal]}
  operands: [read...]
expand, unexpand:
  options: {text: [-t --tabs]}
  operands: [read...]
od:
  options:
    text: [-A --address-radix, -j --skip-bytes, -N --read-bytes, -S, -t --format, -w=, --endian]
  operands: [read...]
hexdump:
  options: {text: [-e --format, -n --length, -s --skip], read: [-f --format-file]}
  operands: [read...]
xxd:
  traits: [words]
  options: {text: [-c -cols, -g -groupsize, -l -len, -n -name, -o, -s -seek]}
  operands: [read, write]
strings:
  options: {text: [-n --bytes, -t --radix, -e --encoding, -T --target]}
  operands: [read...]
cmp:
  options: {text: [-i --ignore-initial, -n --bytes]}
  operands: [read, read]
diff:
  options:
    flag: [-r --recursive]
    text: [-C, -U, -W --width, -F --show-function-line, -I --ignore-matching-lines, -x --exclude,
           -S --starting-file, -D --ifdef, -L --label, --tabsize, --horizon-lines]
    read: [-X --exclude-from]
    read+tree: [--from-file, --to-file]
  # Even without -r, it shows the files of a folder.
  operands: [read+tree...]
sort:
  options:
    text: [-k --key, -t --field-separator, -S --buffer-size, --parallel, --sort, --batch-size]
    read: [--files0-from, --random-source]
    write: [-o --output, -T --temporary-directory]
    opaque: [--compress-program]
  operands: [read...]
  when: [{given: --files0-from, also: {read: null}}]
uniq:
  options: {text: [-f --skip-fields, -s --skip-chars, -w --check-chars]}
  operands: [read, write]
shuf:
  options:
    flag: [-e --echo]
    text: [-i --input-range, -n --head-count]
    read: [--random-source]
    write: [-o --output]
  operands: [read]
  when: [{given: -e, operands: [text...]}]
iconv:
  options: {text: [-f --from-code, -t --to-code], write: [-o --output]}
  operands: [read...]
