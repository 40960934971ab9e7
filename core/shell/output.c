/* The few commands whose output is known to be numbers, whatever they read. */
#include "core/shell/walk.h"

struct printer {
	const char *program;
	const char *options; /* all that it may be given */
	bool needs_option;   /* if not, its operands must be numbers */
	size_t operands_max; /* with more, it prints the names of files */
};

static const struct printer printers[] = {
	{ "wc", " -l -c -w -m ", false, 0 },
	{ "date", " +%s +%s%N +%s%3N ", true, 0 },
	{ "id", " -u -g ", true, 0 },
	{ "nproc", " --all ", false, 0 },
	{ "seq", " ", false, 3 },
	{ "grep", " -c -ci -ic -cv -vc -cE -cF ", true, 2 },
};

/* Whether the word is sure to stay one word that is no option. */
static bool is_plain_operand(const struct cw_sh_word *word)
{
	const struct cw_sh_part *part = word->parts;

	return part && !part->next && part->kind == CW_SH_TEXT && !cw_str_starts(part->text, "-") &&
	       (part->quoted || !cw_sh_has_any(part->text, "*?[{~"));
}

static bool is_used_plainly(const struct printer *printer, const struct cw_sh_word *word)
{
	size_t operands = 0;
	bool has_option = false;

	for (; word && cw_sh_among(cw_sh_bare(word), printer->options); word = word->next)
		has_option = true;
	for (; word; word = word->next)
		if (++operands > printer->operands_max || !is_plain_operand(word) ||
		    (!printer->needs_option && !cw_sh_all_digits(word->parts->text)))
			return false;
	return has_option || !printer->needs_option;
}

bool cw_sh_prints_numbers(struct cw_shell *sh, const struct cw_sh_node *list)
{
	const struct cw_sh_node *node = list->body;

	if (!node || node->next)
		return false;
	if (node->kind == CW_SH_PIPELINE)
		for (node = node->body; node->next;)
			node = node->next;
	if (node->kind != CW_SH_SIMPLE || !node->words || node->assignments ||
	    cw_sh_find(sh, sh->now, cw_sh_bare(node->words), true))
		return false;
	/* 2>&1 would add its complaints, and a process substitution's commands write there too. */
	for (const struct cw_sh_redirect *each = node->redirects; each; each = each->next)
		if (each->kind != CW_SH_READ || !each->target->parts ||
		    cw_sh_has_any(each->target->source, "("))
			return false;
	for (size_t i = 0; i < CW_COUNT(printers); i++)
		if (cw_str_is(cw_sh_bare(node->words), printers[i].program))
			return is_used_plainly(&printers[i], node->words->next);
	return false;
}
