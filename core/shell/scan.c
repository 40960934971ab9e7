/* The parser's view of its text: characters, blanks, keywords and limits. */
#include "core/shell/scan.h"

void cw_sh_fault(struct cw_sh_parser *p, const char *why)
{
	if (p->fault || !why)
		return;
	p->fault = why;
	p->fault_at = p->at;
}

void cw_sh_needs_bash(struct cw_sh_parser *p)
{
	if (p->other_shell)
		cw_sh_fault(p, "sh and bash read this differently; use bash -c");
}

void cw_sh_charge(struct cw_sh_parser *p, size_t bytes)
{
	if (*p->budget >= bytes) {
		*p->budget -= bytes;
		return;
	}
	*p->budget = 0;
	cw_sh_fault(p, "it takes too much work to read");
}

bool cw_sh_descend(struct cw_sh_parser *p)
{
	if (p->depth >= CW_SH_DEPTH_MAX)
		cw_sh_fault(p, "it is nested too deeply");
	if (p->fault)
		return false;
	p->depth++;
	return true;
}

struct cw_sh_parser cw_sh_inner_parser(struct cw_sh_parser *p, struct cw_str text)
{
	cw_sh_charge(p, text.len);
	return (struct cw_sh_parser){ .arena = p->arena,
				      .text = text,
				      .budget = p->budget,
				      .depth = p->depth,
				      .other_shell = p->other_shell,
				      .fault = p->fault };
}

static void *allocate(struct cw_sh_parser *p, size_t size, void *spare)
{
	void *item = cw_arena_alloc(p->arena, 1, size);

	if (item)
		return item;
	cw_sh_fault(p, "out of memory");
	return memset(spare, 0, size);
}

struct cw_sh_node *cw_sh_new_node(struct cw_sh_parser *p, enum cw_sh_node_kind kind)
{
	struct cw_sh_node *node = allocate(p, sizeof(*node), &p->spare_node);

	node->kind = kind;
	return node;
}

struct cw_sh_word *cw_sh_new_word(struct cw_sh_parser *p)
{
	return allocate(p, sizeof(struct cw_sh_word), &p->spare_word);
}

struct cw_sh_part *cw_sh_new_part(struct cw_sh_parser *p, enum cw_sh_part_kind kind)
{
	struct cw_sh_part *part = allocate(p, sizeof(*part), &p->spare_part);

	part->kind = kind;
	return part;
}

int cw_sh_peek(struct cw_sh_parser *p)
{
	const char *text = p->text.ptr;

	while (!p->fault && p->at < p->text.len) {
		if (text[p->at] != '\\' || p->at + 1 == p->text.len || text[p->at + 1] != '\n')
			return (unsigned char)text[p->at];
		p->at += 2;
	}
	return 0;
}

int cw_sh_take(struct cw_sh_parser *p)
{
	int c = cw_sh_peek(p);

	if (c)
		p->at++;
	return c;
}

bool cw_sh_accept(struct cw_sh_parser *p, const char *text)
{
	size_t start;

	if (cw_sh_peek(p) != *text)
		return false;
	for (start = p->at; *text; text++) {
		if (cw_sh_take(p) != *text) {
			p->at = start;
			return false;
		}
	}
	return true;
}

bool cw_sh_sees(struct cw_sh_parser *p, const char *text)
{
	size_t start = p->at;

	if (!cw_sh_accept(p, text))
		return false;
	p->at = start;
	return true;
}

struct cw_str cw_sh_scan_name(struct cw_sh_parser *p)
{
	struct cw_buf joined = { .arena = p->arena };
	struct cw_str name;

	if (cw_sh_is_digit(cw_sh_peek(p)))
		return cw_str_of("");
	name = cw_sh_after(p->text, p->at);
	name.len = cw_sh_name_length(name);
	p->at += name.len;
	if (!cw_sh_is_name_char(cw_sh_peek(p)))
		return name;

	cw_buf_add(&joined, name);
	while (cw_sh_is_name_char(cw_sh_peek(p)))
		cw_buf_char(&joined, (char)cw_sh_take(p));
	return cw_buf_str(&joined);
}

int cw_sh_skip_blanks(struct cw_sh_parser *p)
{
	int c;

	while ((c = cw_sh_peek(p)) == ' ' || c == '\t')
		p->at++;
	if (c != '#')
		return c;
	/* A backslash does not continue a comment. */
	while (p->at < p->text.len && p->text.ptr[p->at] != '\n')
		p->at++;
	return cw_sh_peek(p);
}

void cw_sh_skip_lines(struct cw_sh_parser *p)
{
	while (cw_sh_skip_blanks(p) == '\n') {
		p->at++;
		cw_sh_parse_here_documents(p);
	}
}

bool cw_sh_ends_word(int c)
{
	return c == 0 || cw_sh_is_one_of(c, " \t\n;&|()<>");
}

static bool word_goes_on(struct cw_sh_parser *p)
{
	return !cw_sh_ends_word(cw_sh_peek(p)) || cw_sh_sees(p, "<(") || cw_sh_sees(p, ">(");
}

bool cw_sh_sees_word(struct cw_sh_parser *p)
{
	cw_sh_skip_blanks(p);
	return word_goes_on(p);
}

bool cw_sh_accept_keyword(struct cw_sh_parser *p, const char *keyword)
{
	size_t start;

	if (cw_sh_skip_blanks(p) != *keyword)
		return false;
	start = p->at;
	if (cw_sh_accept(p, keyword) && !word_goes_on(p))
		return true;
	p->at = start;
	return false;
}

bool cw_sh_sees_keyword(struct cw_sh_parser *p, const char *keyword)
{
	size_t start;

	cw_sh_skip_blanks(p);
	start = p->at;
	if (!cw_sh_accept_keyword(p, keyword))
		return false;
	p->at = start;
	return true;
}

struct cw_str cw_sh_bare(const struct cw_sh_word *word)
{
	const struct cw_sh_part *part = word->parts;

	if (!part || part->next || part->kind != CW_SH_TEXT || part->quoted || word->name.len)
		return cw_str_of("");
	return part->text;
}

size_t cw_sh_name_length(struct cw_str text)
{
	size_t len = 0;

	if (text.len && cw_sh_is_digit(text.ptr[0]))
		return 0;
	while (len < text.len && cw_sh_is_name_char(text.ptr[len]))
		len++;
	return len;
}

bool cw_sh_among(struct cw_str text, const char *words)
{
	if (text.len == 0 || memchr(text.ptr, ' ', text.len))
		return false;
	for (const char *at = words; (at = strchr(at + 1, text.ptr[0])) && *at;)
		if (at[-1] == ' ' && strncmp(at, text.ptr, text.len) == 0 && at[text.len] == ' ')
			return true;
	return false;
}
