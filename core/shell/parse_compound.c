/* The grammar of compound commands. */
#include "core/shell/scan.h"

static void expect(struct cw_sh_parser *p, const char *keyword)
{
	if (!cw_sh_accept_keyword(p, keyword))
		cw_sh_fault(p, cw_arena_format(p->arena, "\"%s\" is missing", keyword).ptr);
}

/* A list that may not be empty, and then the keyword `closer`, if there is one. */
static struct cw_sh_node *parse_block(struct cw_sh_parser *p, const char *closer)
{
	struct cw_sh_node *list = cw_sh_parse_list(p);

	if (!list->body)
		cw_sh_fault(p, "a command is missing");
	if (closer)
		expect(p, closer);
	return list;
}

static struct cw_sh_node *parse_if(struct cw_sh_parser *p)
{
	struct cw_sh_node *node = cw_sh_new_node(p, CW_SH_IF), **tail = &node->body, *clause;

	do {
		clause = cw_sh_new_node(p, CW_SH_CLAUSE);
		clause->condition = parse_block(p, "then");
		clause->body = parse_block(p, NULL);
		*tail = clause;
		tail = &clause->next;
	} while (cw_sh_accept_keyword(p, "elif"));
	if (cw_sh_accept_keyword(p, "else")) {
		clause = cw_sh_new_node(p, CW_SH_CLAUSE);
		clause->body = parse_block(p, NULL);
		*tail = clause;
	}
	expect(p, "fi");
	return node;
}

static struct cw_sh_node *parse_while(struct cw_sh_parser *p)
{
	struct cw_sh_node *node = cw_sh_new_node(p, CW_SH_WHILE);

	node->condition = parse_block(p, "do");
	node->body = parse_block(p, "done");
	return node;
}

static struct cw_sh_node *parse_until(struct cw_sh_parser *p)
{
	struct cw_sh_node *node = parse_while(p), *inverse = cw_sh_new_node(p, CW_SH_NOT);

	inverse->body = node->condition;
	node->condition = inverse;
	return node;
}

static struct cw_sh_node *parse_loop_body(struct cw_sh_parser *p)
{
	cw_sh_skip_blanks(p);
	cw_sh_accept(p, ";");
	cw_sh_skip_lines(p);
	if (cw_sh_accept_keyword(p, "{"))
		return parse_block(p, "}");
	expect(p, "do");
	return parse_block(p, "done");
}

static struct cw_sh_node *calculation(struct cw_sh_parser *p, struct cw_sh_word *expression)
{
	struct cw_sh_node *node = cw_sh_new_node(p, CW_SH_CALCULATE);

	cw_sh_needs_bash(p);
	node->words = expression;
	return node;
}

/* for ((start; condition; step)) is read as: start; while condition; do body; step; done. */
static struct cw_sh_node *parse_counting_for(struct cw_sh_parser *p)
{
	struct cw_sh_node *list = cw_sh_new_node(p, CW_SH_LIST);
	struct cw_sh_node *loop = cw_sh_new_node(p, CW_SH_WHILE);

	list->body = calculation(p, cw_sh_parse_enclosed(p, 0, ';', true));
	list->body->next = loop;
	loop->condition = calculation(p, cw_sh_parse_enclosed(p, 0, ';', true));
	loop->step = calculation(p, cw_sh_parse_enclosed(p, '(', ')', true));
	if (!cw_sh_accept(p, ")"))
		cw_sh_fault(p, "a (( is not closed");
	loop->body = parse_loop_body(p);
	return list;
}

/* "$@", which a loop with no `in` runs over. */
static struct cw_sh_word *all_arguments(struct cw_sh_parser *p)
{
	struct cw_sh_draft draft = cw_sh_draft_start(p);
	struct cw_sh_part *part = cw_sh_draft_part(p, &draft, CW_SH_PARAMETER, true);

	part->text = cw_str_of("@");
	part->spread = true;
	return draft.word;
}

static struct cw_sh_node *parse_for(struct cw_sh_parser *p)
{
	struct cw_sh_node *node;

	cw_sh_skip_blanks(p);
	if (cw_sh_accept(p, "(("))
		return parse_counting_for(p);
	node = cw_sh_new_node(p, CW_SH_FOR);
	node->name = cw_sh_scan_name(p);
	if (node->name.len == 0 || !cw_sh_ends_word(cw_sh_peek(p)))
		cw_sh_fault(p, "a loop has no variable");
	cw_sh_skip_lines(p);
	if (cw_sh_accept_keyword(p, "in")) {
		for (struct cw_sh_word **tail = &node->words; cw_sh_sees_word(p);) {
			struct cw_sh_word *word = cw_sh_parse_word(p);

			*tail = word;
			tail = &word->next;
		}
	} else {
		node->words = all_arguments(p);
	}
	node->body = parse_loop_body(p);
	return node;
}

static struct cw_sh_node *parse_select(struct cw_sh_parser *p)
{
	struct cw_sh_node *node = parse_for(p);

	if (node->kind == CW_SH_FOR)
		node->kind = CW_SH_SELECT;
	return node;
}

static struct cw_sh_node *parse_case_clause(struct cw_sh_parser *p)
{
	struct cw_sh_node *clause = cw_sh_new_node(p, CW_SH_CLAUSE);
	struct cw_sh_word **tail = &clause->words;

	cw_sh_accept(p, "(");
	do {
		struct cw_sh_word *pattern = cw_sh_parse_word(p);

		*tail = pattern;
		tail = &pattern->next;
		cw_sh_skip_blanks(p);
	} while (cw_sh_accept(p, "|"));
	if (!cw_sh_accept(p, ")"))
		cw_sh_fault(p, "a pattern of a case has no )");
	clause->body = cw_sh_parse_list(p);
	clause->falls_through = cw_sh_accept(p, ";;&") || cw_sh_accept(p, ";&");
	if (!clause->falls_through && !cw_sh_accept(p, ";;") && !cw_sh_sees_keyword(p, "esac"))
		cw_sh_fault(p, "\"esac\" is missing");
	return clause;
}

static struct cw_sh_node *parse_case(struct cw_sh_parser *p)
{
	struct cw_sh_node *node = cw_sh_new_node(p, CW_SH_CASE), **tail = &node->body;

	node->words = cw_sh_parse_word(p);
	cw_sh_skip_lines(p);
	expect(p, "in");
	for (cw_sh_skip_lines(p); !p->fault && !cw_sh_accept_keyword(p, "esac");
	     cw_sh_skip_lines(p)) {
		struct cw_sh_node *clause = parse_case_clause(p);

		*tail = clause;
		tail = &clause->next;
	}
	return node;
}

/* Keeps the words of [[ ... ]], and drops its brackets and connectives. */
static struct cw_sh_node *parse_test(struct cw_sh_parser *p)
{
	struct cw_sh_node *node = cw_sh_new_node(p, CW_SH_TEST);
	struct cw_sh_word **tail = &node->words;
	size_t start = p->at;
	bool regex = false;

	for (cw_sh_skip_lines(p); !p->fault && !cw_sh_accept_keyword(p, "]]");
	     cw_sh_skip_lines(p)) {
		struct cw_sh_word *word;

		if (regex || cw_sh_sees_word(p)) {
			word = regex ? cw_sh_parse_regex(p) : cw_sh_parse_word(p);
			regex = cw_str_is(cw_sh_bare(word), "=~");
			*tail = word;
			tail = &word->next;
		} else if (!cw_sh_accept(p, "&&") && !cw_sh_accept(p, "||") &&
			   !cw_sh_is_one_of(cw_sh_take(p), "()<>")) {
			cw_sh_fault(p, "\"]]\" is missing");
		}
	}
	/* To sh, [[ is a program's name, and these start other commands and redirections. */
	if (p->other_shell &&
	    cw_sh_has_any(cw_str_span(p->text.ptr + start, p->at - start), "|&<>(;\n"))
		cw_sh_needs_bash(p);
	return node;
}

static struct cw_sh_node *parse_group(struct cw_sh_parser *p)
{
	return parse_block(p, "}");
}

static struct cw_sh_node *parse_parentheses(struct cw_sh_parser *p)
{
	struct cw_sh_word *expression = cw_sh_parse_arithmetic(p, "((");
	struct cw_sh_node *node;

	if (expression)
		return calculation(p, expression);
	cw_sh_take(p);
	node = cw_sh_new_node(p, CW_SH_SUBSHELL);
	node->body = parse_block(p, NULL);
	if (!cw_sh_accept(p, ")"))
		cw_sh_fault(p, "a ( is not closed");
	return node;
}

struct cw_sh_node *cw_sh_parse_compound(struct cw_sh_parser *p)
{
	static const struct {
		const char *keyword;
		struct cw_sh_node *(*parse)(struct cw_sh_parser *p);
	} openers[] = {
		{ "{", parse_group },       { "if", parse_if },       { "for", parse_for },
		{ "while", parse_while },   { "until", parse_until }, { "case", parse_case },
		{ "select", parse_select }, { "[[", parse_test },
	};
	int c = cw_sh_skip_blanks(p);

	if (c == '(')
		return parse_parentheses(p);
	for (size_t i = 0; i < CW_COUNT(openers); i++)
		if (c == openers[i].keyword[0] && cw_sh_accept_keyword(p, openers[i].keyword))
			return openers[i].parse(p);
	return NULL;
}
