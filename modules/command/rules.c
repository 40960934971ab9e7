/* Splits rules into words and files them in the tree. */
#include "rules.h"

#include <ctype.h>

#define RULE_WORDS_MAX 64

struct compiler {
	const struct cw_host *cw;
	struct cw_arena *arena;
	struct rules *rules;
	struct cw_error *err;
};

/* FNV-1a, started from the parent. Rules are trusted, so nobody can crowd the table. */
static uint64_t hash_of(const struct node *parent, struct cw_str word)
{
	uint64_t hash = (uintptr_t)parent * UINT64_C(0x9e3779b97f4a7c15);

	for (size_t i = 0; i < word.len; i++)
		hash = (hash ^ (unsigned char)word.ptr[i]) * UINT64_C(0x100000001b3);
	return hash ^ hash >> 32;
}

static struct slot *slot_of(const struct rules *rules, const struct node *parent,
			    struct cw_str word)
{
	uint64_t hash = hash_of(parent, word);

	for (size_t at = (size_t)hash;; at++) {
		struct slot *slot = &rules->table[at & rules->mask];

		if (!slot->node || (slot->hash == hash && slot->node->parent == parent &&
				    cw_str_equal(slot->node->word, word)))
			return slot;
	}
}

const struct node *rules_child(const struct rules *rules, const struct node *parent,
			       struct cw_str word)
{
	return slot_of(rules, parent, word)->node;
}

static int out_of_memory(struct compiler *c)
{
	c->cw->fail(c->err, NULL, "out of memory");
	return -1;
}

static struct node *descend(struct compiler *c, struct node *parent, struct cw_str word,
			    const struct cw_value *source)
{
	struct slot *slot = slot_of(c->rules, parent, word);
	struct node **children = is_pattern(word) ? &parent->patterns : &parent->literals;
	struct node *node = slot->node;

	if (node || !(node = c->cw->alloc(c->arena, 1, sizeof(*node))))
		return node;
	/* The copy of the word lies beside the node, and is fetched with it. */
	*node = (struct node){ .word = c->cw->copy(c->arena, word),
			       .parent = parent,
			       .sibling = *children,
			       .any = source };
	*slot = (struct slot){ hash_of(parent, word), node };
	*children = node;
	return node;
}

/* Takes the word at *at, which may be in quotes to hold spaces. */
static int take_word(struct compiler *c, const struct cw_value *source, size_t *at,
		     struct cw_str *word)
{
	struct cw_str text = c->cw->value_str(source);
	const char *start = text.ptr + *at, *end = start;

	if (*start == '"' || *start == '\'') {
		end = memchr(start + 1, *start, text.len - *at - 1);
		if (!end)
			return c->cw->fail(c->err, source, "the rule \"%s\" has an unclosed quote",
					   text.ptr);
		*word = cw_str_span(start + 1, (size_t)(end - start - 1));
		*at += word->len + 2;
		return 0;
	}
	while (end < text.ptr + text.len && !isspace((unsigned char)*end))
		end++;
	*word = cw_str_span(start, (size_t)(end - start));
	*at += word->len;
	if (cw_str_is(*word, "|") || cw_str_is(*word, "&&") || cw_str_is(*word, "||") ||
	    cw_str_is(*word, ">"))
		return c->cw->fail(c->err, source,
				   "the rule \"%s\" would never fit: a rule is about one command, "
				   "so write one for each, without \"%.*s\"",
				   text.ptr, (int)word->len, word->ptr);
	return 0;
}

/* Returns the number of words, or -1. */
static int split(struct compiler *c, const struct cw_value *source, struct cw_str *words)
{
	struct cw_str text = c->cw->value_str(source);
	int count = 0;

	for (size_t at = 0; at < text.len;) {
		if (isspace((unsigned char)text.ptr[at]))
			at++;
		else if (count == RULE_WORDS_MAX)
			return c->cw->fail(c->err, source, "a rule has at most %d words",
					   RULE_WORDS_MAX);
		else if (take_word(c, source, &at, &words[count++]) < 0)
			return -1;
	}
	return count;
}

/* Cuts the folder off a program's path. */
static struct cw_str take_folder(struct cw_str *program)
{
	struct cw_str folder = *program;

	while (folder.len > 0 && folder.ptr[folder.len - 1] != '/')
		folder.len--;
	if (folder.len > 0)
		*program = cw_str_span(program->ptr + folder.len, program->len - folder.len);
	return folder;
}

static int add_rule(struct compiler *c, const struct cw_value *source)
{
	struct cw_str words[RULE_WORDS_MAX] = { 0 }, folder;
	struct node *node = &c->rules->root;
	int count = split(c, source, words), at = 0;
	struct rule *rule;

	if (count < 0)
		return -1;
	folder = take_folder(&words[0]);
	if (words[0].len == 0 || is_option(words[0]) || is_pattern(folder))
		return c->cw->fail(c->err, source,
				   "the rule \"%s\" must start with a program, such as git, "
				   "./build.sh, scripts/* or \"*\"",
				   c->cw->value_str(source).ptr);
	for (; at < count && !is_option(words[at]); at++)
		if (!(node = descend(c, node, words[at], source)))
			return out_of_memory(c);
	if (at == count && folder.len == 0) {
		node->plain = node->plain ? node->plain : source;
		return 0;
	}
	rule = c->cw->alloc(c->arena, 1, sizeof(*rule));
	if (!rule)
		return out_of_memory(c);
	*rule = (struct rule){ source, folder, NULL, (size_t)(count - at), node->rules };
	rule->words = c->cw->alloc(c->arena, rule->word_count + 1, sizeof(*rule->words));
	if (!rule->words)
		return out_of_memory(c);
	memcpy(rule->words, words + at, rule->word_count * sizeof(*rule->words));
	node->rules = rule;
	return 0;
}

int rules_compile(const struct cw_host *cw, struct cw_arena *arena, const struct cw_value *list,
		  struct rules *rules, struct cw_error *err)
{
	struct compiler c = { cw, arena, rules, err };
	struct cw_str words[RULE_WORDS_MAX];
	size_t total = 0, size = 2;

	rules->count = cw->value_count(list);
	for (size_t i = 0; i < rules->count; i++) {
		int count = split(&c, cw->value_at(list, i), words);

		if (count < 0)
			return -1;
		total += (size_t)count;
	}
	while (size < 2 * total)
		size *= 2;
	rules->mask = size - 1;
	rules->table = cw->alloc(arena, size, sizeof(*rules->table));
	if (!rules->table)
		return out_of_memory(&c);
	for (size_t i = 0; i < rules->count; i++)
		if (add_rule(&c, cw->value_at(list, i)) < 0)
			return -1;
	return 0;
}
