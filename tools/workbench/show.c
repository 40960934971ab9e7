#include "show.h"

static enum cli_colour colour_of(const char *vote)
{
	return strcmp(vote, "allow") == 0 ? CLI_GREEN
	       : strcmp(vote, "ask") == 0 ? CLI_YELLOW
					  : CLI_RED;
}

static void show_vote(const struct cw_value *vote)
{
	const char *word = get_text(vote, "vote"), *place = get_text(vote, "rule");
	const char *rule = get(vote, "value") ? as_json(get(vote, "value")) : "";
	const char *row = FORMAT("    %-12s %-9s", get_text(vote, "module"), word);
	bool counts = cw->value_bool(get(vote, "objects")) || strcmp(word, "allow") == 0;

	print_line(counts ? colour_of(word) : CLI_DIM, "%s %-*s%s%s%s%s%s", row,
		   *rule || get(vote, "code") ? 20 : 0, place, *rule ? " " : "", rule,
		   get(vote, "code") ? " " : "", get_text(vote, "code"),
		   get(vote, "control") ? FORMAT(" (%s)", get_text(vote, "control")) : "");
}

/* The votes on one action or, with an index of -1, on the call as a whole. */
static bool show_votes(const struct cw_value *votes, int64_t index)
{
	bool any = false;

	FOR_EACH(vote, votes) {
		if ((get(vote, "action") ? get_int(vote, "action") : -1) != index)
			continue;
		if (!any && index < 0)
			print_line(CLI_BOLD, "the call as a whole");
		show_vote(vote);
		any = true;
	}
	return any;
}

static void show_actions(const struct cw_value *explanation)
{
	const struct cw_value *votes = get(explanation, "votes");

	FOR_EACH(action, get(explanation, "actions")) {
		fputs(cli_colour(stdout, CLI_BOLD), stdout);
		cli_print_action(stdout, action);
		puts(cli_colour(stdout, CLI_PLAIN));
		if (!show_votes(votes, (int64_t)action_index))
			print_line(CLI_DIM, "    no votes");
	}
	show_votes(votes, -1);
}

static const char *amount_of(const char *limit, int64_t amount)
{
	if (cli_among(limit, "cpu wall"))
		return cw->format_duration(lasting, amount).ptr;
	if (cli_among(limit, "open_files processes"))
		return FORMAT("%lld", (long long)amount);
	return cw->format_size(lasting, amount).ptr;
}

static void show_grant(const struct cw_value *grant)
{
	const struct cw_value *paths = get(grant, "paths"), *limits = get(grant, "limits");
	const struct cw_value *addresses = get(grant, "addresses");

	putchar('\n');
	print_line(CLI_BOLD, "The sandbox that `run` would build (%s)",
		   get_text(grant, "executor"));
	FOR_EACH(access, paths)
		print_line(CLI_PLAIN, "    %-12s %s", cw->value_str(access).ptr,
			   cw->value_key(paths, access_index).ptr);
	FOR_EACH(address, addresses)
		print_line(CLI_PLAIN, "    %-12s %s is %s", "host",
			   cw->value_key(addresses, address_index).ptr, cw->value_str(address).ptr);
	FOR_EACH(limit, limits) {
		const char *name = cw->value_key(limits, limit_index).ptr;

		print_line(CLI_PLAIN, "    %-12s %s", name, amount_of(name, cw->value_int(limit)));
	}
}

static void show_change(const struct cw_value *change)
{
	const char *rule = as_json(get(change, "rule")), *option = get_text(change, "option");
	const char *module = get_text(change, "module");
	bool sets = says(change, "change", "set");

	if (!get(change, "line"))
		print_line(CLI_PLAIN,
			   "    end the stack of %s with {module: %s, control: optional, with: "
			   "{%s: %s}}",
			   basename(get_text(change, "file")), module, option,
			   sets ? rule : FORMAT("[%s]", rule));
	else if (sets)
		print_line(CLI_PLAIN, "    set `%s: allow` in the %s entry at %s", option, module,
			   place_of(change));
	else if (says(change, "change", "add"))
		print_line(CLI_PLAIN, "    add %s to `%s` in the %s entry at %s", rule, option,
			   module, place_of(change));
	else
		print_line(CLI_PLAIN, "    remove %s from `%s` at %s", rule, option,
			   place_of(change));
	if (is_installed(get_text(change, "file")))
		print_line(CLI_DIM, "      (%s is installed: change a copy, and use that)",
			   get_text(change, "file"));
}

void show_explanation(const struct cw_value *explanation)
{
	const char *decision = get_text(explanation, "decision");
	const struct cw_value *advice = get(explanation, "advice");

	print_line(colour_of(decision), "%s", decision);
	FOR_EACH(reason, get(explanation, "reasons"))
		print_line(CLI_PLAIN, "  %s", get_text(reason, "message"));
	if (strcmp(decision, "error") == 0)
		return;
	putchar('\n');
	show_actions(explanation);
	if (get(explanation, "grant"))
		show_grant(get(explanation, "grant"));
	if (!advice)
		return;
	putchar('\n');
	print_line(CLI_BOLD, "%s", get_text(advice, "message"));
	FOR_EACH(change, get(advice, "changes"))
		show_change(change);
}
