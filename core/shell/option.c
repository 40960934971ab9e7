/* set, shopt and shift. An option that is not known to be harmless makes the call opaque. */
#include "core/shell/walk.h"

#define HARMLESS_LETTERS "beuvxhCEmnptT"
#define HARMLESS_OPTIONS                                                                           \
	" nounset pipefail xtrace verbose noclobber errtrace functrace hashall monitor "           \
	"noexec notify nolog ignoreeof vi emacs "

#define HARMLESS_SHOPTS                                                                            \
	" inherit_errexit checkwinsize histappend cmdhist lithist huponexit checkjobs checkhash "  \
	"shift_verbose gnu_errfmt nocasematch xpg_echo execfail "
#define GLOB_SHOPTS " dotglob nullglob extglob globstar nocaseglob globskipdots globasciiranges "

static bool set_letter(struct cw_shell *sh, char letter, bool on)
{
	struct cw_sh_state *state;

	if (letter == 'e' && on)
		cw_sh_edit(sh)->options &= ~(unsigned)CW_SH_IGNORES_FAILURE;
	if (letter == 'e' && !on)
		cw_sh_edit(sh)->options |= CW_SH_IGNORES_FAILURE;
	if (letter == 'a' && on)
		cw_sh_edit(sh)->options |= CW_SH_EXPORTS_ALL;
	if (letter != 'f')
		return letter == 'a' || cw_sh_is_one_of(letter, HARMLESS_LETTERS) ||
		       cw_sh_is_one_of(letter, on ? "B" : "HkP");
	state = cw_sh_edit(sh);
	state->options &= ~(unsigned)(CW_SH_MAY_GLOB | CW_SH_MAY_NOT_GLOB);
	state->options |= on ? CW_SH_MAY_NOT_GLOB : CW_SH_MAY_GLOB;
	return true;
}

static bool set_named(struct cw_shell *sh, const struct cw_word *word, bool on)
{
	if (word->unknown)
		return false;
	if (cw_str_is(word->text, "noglob"))
		return set_letter(sh, 'f', on);
	if (cw_sh_among(word->text, " allexport errexit "))
		return set_letter(sh, word->text.ptr[0], on);
	return cw_sh_among(word->text, HARMLESS_OPTIONS) ||
	       (!on && cw_sh_among(word->text, " history histexpand posix physical keyword "));
}

/* Makes the fields from `first` on the positional parameters. */
static void keep_arguments(struct cw_shell *sh, const struct cw_sh_fields *fields, size_t first)
{
	struct cw_sh_fields *rest = cw_sh_alloc(sh, 1, sizeof(*rest));

	if (rest)
		*rest = (struct cw_sh_fields){ fields->words + first, fields->certainties + first,
					       fields->count - first };
	cw_sh_edit(sh)->arguments = rest;
}

struct cw_sh_flow cw_sh_set(struct cw_shell *sh, const struct cw_sh_command *command)
{
	const struct cw_sh_fields *fields = &command->fields;
	const struct cw_sh_state *before = sh->now;
	size_t at = 1;

	for (; at < fields->count; at++) {
		const struct cw_word *word = &fields->words[at];
		bool on = word->text.ptr[0] == '-', followed = !word->unknown;

		if (word->text.len ? !on && word->text.ptr[0] != '+' : followed)
			break;
		if (followed && cw_sh_among(word->text, " - -- "))
			break;
		for (size_t i = 1; i < word->text.len && followed; i++) {
			if (word->text.ptr[i] != 'o')
				followed = set_letter(sh, word->text.ptr[i], on);
			else if (at + 1 < fields->count)
				followed = set_named(sh, &fields->words[++at], on);
		}
		if (!followed)
			return cw_sh_give_up(sh, command, "may change how later commands are read");
	}
	if (at < fields->count && cw_str_is(fields->words[at].text, "-"))
		cw_sh_edit(sh)->arguments = NULL;
	else if (at < fields->count)
		keep_arguments(sh, fields, at + cw_str_is(fields->words[at].text, "--"));
	/* A shell that lacks one of the options may set none of them. */
	return cw_sh_either(sh->other_shell ? cw_sh_join(sh, before, sh->now) : sh->now);
}

struct cw_sh_flow cw_sh_shopt(struct cw_shell *sh, const struct cw_sh_command *command)
{
	const struct cw_sh_fields *fields = &command->fields;
	bool changes = false;

	for (size_t i = 1; i < fields->count; i++) {
		const struct cw_word *word = &fields->words[i];
		bool is_option = cw_str_starts(word->text, "-");

		changes |= is_option && cw_sh_has_any(word->text, "su");
		if (!word->unknown &&
		    (is_option || !changes || cw_sh_among(word->text, HARMLESS_SHOPTS)))
			continue;
		if (word->unknown || !cw_sh_among(word->text, GLOB_SHOPTS))
			return cw_sh_give_up(sh, command, "may change how later commands are read");
		cw_sh_edit(sh)->options |= CW_SH_ODD_GLOBS;
	}
	return cw_sh_either(sh->now);
}

struct cw_sh_flow cw_sh_shift_arguments(struct cw_shell *sh, const struct cw_sh_command *command)
{
	const struct cw_sh_fields *old = sh->now->arguments;

	if (command->fields.count > 2)
		cw_sh_may_abort(sh);
	if (command->fields.count == 1 && old && old->count && !old->words[0].many)
		keep_arguments(sh, old, 1);
	else
		cw_sh_edit(sh)->arguments = NULL;
	return cw_sh_either(sh->now);
}
