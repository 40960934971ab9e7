#!/usr/bin/env bash
# Says what may come next on a command line, for the completions of bash and zsh. It reads all that
# it knows from --help, so it cannot fall behind the verbs.
#
# usage: complete.sh CALLWARD WORD...    the last WORD is the one being typed, and may be empty
#
# Each line is a word, perhaps with a tab and a description; or :files, :folders or :commands.

callward=$1
shift
current=${*: -1}
before=("${@:1:$#-1}")

verbs() {
	"$callward" --help | sed -nE 's/^  ([a-z][a-z-]*)  +(.*)/\1\t\2/p'
}

policies() {
	find "${0%/*}/policies" -maxdepth 1 -name '*.yaml' -printf '%f\n' | sed 's/\.yaml$//'
}

# An option that starts a line has the rest of the line as its description.
options() {
	{
		sed -nE 's/^ +(-[a-zA-Z], )?(--[a-z-]+)( [^ ]+)?  +(.*)/\2\t\4/p' <<<"$help"
		grep -E '^ +-|callward |^ +\[' <<<"$help" | grep -oE -e '--[a-z][a-z-]+'
		echo --help
	} | awk '!seen[$1]++'
}

# The words in lower case that a usage line puts right after the verb, as in "audit verify".
forms() {
	sed -nE "s/^(usage:)? +callward $verb \[?([a-z][a-z|-]*).*/\2/p" <<<"$help" | tr '|' '\n' |
		sort -u
}

# The name that the help gives to the value of an option, such as FILE; nothing if it takes none.
value_of() {
	[[ $1 =~ ^--?[a-zA-Z][a-z-]*$ ]] || return 0
	sed -nE "s/^(.*[ [])?$1(, --[a-z-]+)? ([A-Z][A-Z-]*|[a-z]+\|[a-z|]+).*/\3/p" <<<"$help" |
		tail -n 1
}

if [ ${#before[@]} -eq 0 ] || [ "${before[*]}" = help ]; then
	if [[ $current == -* ]]; then printf '%s\n' --help --version; else verbs; fi
	exit
fi

verb=${before[0]}
verbs | cut -f1 | grep -qxF -e "$verb" || exit 0
for ((i = 1; i < ${#before[@]}; i++)); do
	[ "${before[i]}" = -- ] || continue
	if ((i == ${#before[@]} - 1)); then echo :commands; else echo :files; fi
	exit
done

help=$("$callward" "$verb" --help | sed '/^[Ee]xamples\?:/,$d')
value=$(value_of "${before[-1]}")
case $value in
POLICY | NEW) policies && echo :files ;;
DIR | FOLDER | WORKSPACE) echo :folders ;;
*FILE | *KEY | PATH | LOG) echo :files ;;
*'|'*) tr '|' '\n' <<<"$value" ;;
?*) ;;
*)
	if [[ $current == -* ]]; then
		options
	elif [ ${#before[@]} -gt 1 ] || ! forms | grep .; then
		echo :files
	fi
	;;
esac
