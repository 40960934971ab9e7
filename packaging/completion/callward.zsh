#compdef callward
# Completion of callward for zsh. The installation's complete.sh finds the words.

local program line ret=1
local -a before described

program=$(whence -p -- ${(Q)words[1]/#\~\//$HOME/}) || return
program=${program:A}
before=("${(@Q)words[2,CURRENT-1]}")
if [[ $PREFIX == --*=* ]]; then
	before+=(${PREFIX%%=*})
	compset -P 1 '*='
fi

for line in ${(f)"$(${program:h}/@BINDIR_TO_DATA@/complete.sh $program "${before[@]}" "$PREFIX" \
	2>/dev/null)"}; do
	case $line in
	:files) _files && ret=0 ;;
	:folders) _files -/ && ret=0 ;;
	:commands) _command_names -e && ret=0 ;;
	*) described+=("${line/$'\t'/:}") ;;
	esac
done
(( $#described )) && _describe callward described && ret=0
return ret
