# shellcheck shell=bash
# Completion of callward for bash. The installation's complete.sh finds the words.

_callward() {
	local current=${COMP_WORDS[COMP_CWORD]} program word line kind
	local words=()

	COMPREPLY=()
	program=$(type -P -- "${COMP_WORDS[0]/#\~\//$HOME/}") || return
	program=$(readlink -f -- "$program")
	# Bash makes three words of --policy=NAME.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[ "$word" = = ] || words+=("$word")
	done
	[ "$current" != = ] || current=

	while IFS= read -r line; do
		case $line in
		:files) kind=-f ;;
		:folders) kind=-d ;;
		:commands) kind=-c ;;
		"$current"*) COMPREPLY+=("${line%%$'\t'*}") ;;
		esac
	done < <("${program%/*}/@BINDIR_TO_DATA@/complete.sh" "$program" "${words[@]}" "$current" \
		2>/dev/null)

	if [ -n "${kind:-}" ]; then
		compopt -o filenames 2>/dev/null
		mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen "$kind" -- "$current")
	fi
}

complete -F _callward callward
