/* The words of a command that name files. */
#include <sys/stat.h>

#include "core/command/mapping.h"
#include "core/path/path.h"
#include "core/value/value.h"

/* How many earlier actions are searched for the making of a folder; a bound keeps this linear. */
#define LOOK_BACK 32

enum found {
	FOUND_UNKNOWN,
	FOUND_NOTHING,
	FOUND_FILE,
	FOUND_FOLDER
};

static bool can_locate(struct cw_str from, struct cw_word word)
{
	return !word.unknown && (from.ptr || cw_str_starts(word.text, "/"));
}

static int locate(struct cw_mapping *m, struct cw_str from, struct cw_str given,
		  struct cw_str *path, struct cw_error *err)
{
	return cw_path_resolve(m->call->arena, from.ptr ? from : cw_str_of("/"), given,
			       m->call->lexical ? CW_RESOLVE_LEXICAL : CW_RESOLVE_LINKS, path, err);
}

/* As in `mkdir d && cp x d`, where d is not there yet. */
static bool written_earlier(const struct cw_call *call, struct cw_str path)
{
	for (size_t back = 1; back <= call->action_count && back <= LOOK_BACK; back++) {
		const struct cw_action *action = &call->actions[call->action_count - back];

		if (cw_str_is(action->kind, "write") &&
		    cw_path_within(cw_value_text(action->fields, "path"), path))
			return true;
	}
	return false;
}

static enum found look_at(struct cw_mapping *m, struct cw_str from, struct cw_word word)
{
	struct cw_error ignored;
	struct cw_str path;
	struct stat status;

	if (m->call->lexical || !can_locate(from, word))
		return FOUND_UNKNOWN;
	if (locate(m, from, word.text, &path, &ignored) < 0)
		return FOUND_NOTHING;
	if (stat(path.ptr, &status) == 0)
		return S_ISDIR(status.st_mode) ? FOUND_FOLDER : FOUND_FILE;
	return written_earlier(m->call, path) ? FOUND_UNKNOWN : FOUND_NOTHING;
}

/* Narrows curl's @FILE, NAME@FILE, NAME=@FILE;type=T and NAME=<FILE to the file, if there is one.
 */
static bool find_attachment(struct cw_word *word, cw_role role)
{
	struct cw_str text = word->text;
	size_t at = 0;

	if (role & CW_ROLE_FORM) {
		size_t equals = cw_str_until(text, '=');

		at = cw_str_until(text, '@');
		if (equals < at)
			at = equals + 1;
	}
	if (at >= text.len)
		return word->unknown;
	if (text.ptr[at] != '@' && !(at > 0 && text.ptr[at] == '<'))
		return false;
	*word = cw_word_from(*word, at + 1);
	if (role & CW_ROLE_FORM) {
		word->text.len = cw_str_until(word->text, ';');
		/* Quotes and lists of files have rules of their own. */
		word->unknown |= cw_str_starts(word->text, "\"") ||
				 cw_str_until(word->text, ',') < word->text.len;
	}
	return true;
}

static int add_actions(struct cw_mapping *m, struct cw_str from, struct cw_word word, cw_role role)
{
	static const struct {
		cw_role role;
		const char *kind;
	} kinds[] = { { CW_ROLE_READ, "read" },
		      { CW_ROLE_WRITE, "write" },
		      { CW_ROLE_DELETE, "delete" } };
	struct cw_str given = word.unknown ? cw_str_span(NULL, 0) : word.text;

	for (size_t i = 0; i < CW_COUNT(kinds); i++)
		if ((role & kinds[i].role) &&
		    cw_action_add_path(m->call, kinds[i].kind, from, given,
				       (role & CW_ROLE_TREE) != 0, NULL, m->err) < 0)
			return -1;
	return 0;
}

int cw_map_file(struct cw_mapping *m, struct cw_str from, struct cw_word word, cw_role role)
{
	if (!(role & CW_ROLES_FILE) || word.stream)
		return 0;
	if ((role & (CW_ROLE_AT | CW_ROLE_FORM)) && !find_attachment(&word, role))
		return 0;
	if ((role & CW_ROLE_REVISION) && cw_str_until(word.text, ':') < word.text.len)
		word = cw_word_from(word, cw_str_until(word.text, ':') + 1);
	if (cw_word_is(&word, "") || (cw_word_is(&word, "-") && !(role & CW_ROLE_DELETE)))
		return 0;
	if ((role & CW_ROLE_EXISTING) && (word.unknown || look_at(m, from, word) == FOUND_NOTHING))
		return 0;
	return add_actions(m, from, word, role);
}

int cw_map_folder(struct cw_mapping *m, struct cw_word word, struct cw_str *folder)
{
	if (cw_word_is(&word, ""))
		return 0;
	if (can_locate(*folder, word))
		return locate(m, *folder, word.text, folder, m->err);
	*folder = cw_str_span(NULL, 0);
	return 0;
}

/* Where `source` lands in the folder `target`. */
static struct cw_word place_within(struct cw_mapping *m, struct cw_word target,
				   struct cw_word source, cw_role role)
{
	struct cw_str path = source.text, name;
	size_t colon = cw_str_until(path, ':');

	if (source.unknown)
		return cw_word_unknown();
	if ((role & CW_ROLE_REMOTE) && colon < cw_str_until(path, '/'))
		path = cw_word_from(source, colon + 1).text;
	while (!(role & CW_ROLE_CONTENTS) && path.len > 0 && path.ptr[path.len - 1] == '/')
		path.len--;
	name = cw_last_part(path);
	if (name.len > 0 && !cw_str_is(name, ".") && !cw_str_is(name, ".."))
		target.text = cw_arena_format(
			m->call->arena, "%.*s%s%.*s", (int)target.text.len, target.text.ptr,
			cw_last_part(target.text).len > 0 ? "/" : "", (int)name.len, name.ptr);
	return target;
}

static bool is_source(const struct cw_operand *operand)
{
	return (operand->role & (CW_ROLES_FILE | CW_ROLE_POINTER)) &&
	       !(operand->role & CW_ROLE_TARGET);
}

/* What a symbolic link holds is a path from the link's own folder. */
static int map_pointer(struct cw_mapping *m, struct cw_word link, struct cw_word source)
{
	struct cw_word folder = link;
	struct cw_str from = m->base;

	folder.text.len -= cw_last_part(link.text).len;
	if (cw_map_folder(m, folder, &from) < 0)
		return -1;
	return add_actions(m, from, source, CW_ROLE_READ);
}

static int map_copy(struct cw_mapping *m, struct cw_word target, enum found found,
		    const struct cw_operand *source, cw_role role)
{
	struct cw_word within = place_within(m, target, source->word, role);
	cw_role write = CW_ROLE_WRITE;

	if (((role & CW_ROLE_TREE) || m->reading.usage.recursive) &&
	    look_at(m, m->base, source->word) != FOUND_FILE)
		write |= CW_ROLE_TREE;
	if ((source->role & CW_ROLE_POINTER) &&
	    map_pointer(m, found == FOUND_FOLDER ? within : target, source->word) < 0)
		return -1;
	/* An unknown name in a known folder is still a change to that folder. */
	if (found == FOUND_FOLDER && within.unknown &&
	    add_actions(m, m->base, target, CW_ROLE_WRITE) < 0)
		return -1;
	if (found != FOUND_FOLDER && add_actions(m, m->base, target, write) < 0)
		return -1;
	if (found != FOUND_FOLDER && found != FOUND_UNKNOWN)
		return 0;
	return add_actions(m, m->base, within, write);
}

/* `ln X` is `ln X .` */
static int map_copy_here(struct cw_mapping *m, struct cw_word word, cw_role role)
{
	struct cw_operand source = { .word = word, .role = m->reading.usage.operands[0] };

	if (cw_map_file(m, m->base, word, source.role) < 0)
		return -1;
	return map_copy(m, (struct cw_word){ .text = cw_str_of(".") }, FOUND_FOLDER, &source, role);
}

int cw_map_target(struct cw_mapping *m, struct cw_word target, cw_role role)
{
	const struct cw_reading *reading = &m->reading;
	enum found found;
	size_t sources = 0;

	for (size_t i = 0; i < reading->operand_count; i++)
		sources += is_source(&reading->operands[i]);
	if (sources == 0 && (role & CW_ROLE_HERE) && reading->usage.operand_count > 0)
		return map_copy_here(m, target, role);
	if (target.unknown || sources == 0)
		return cw_map_file(m, m->base, target, role | CW_ROLE_WRITE);
	if (target.text.len == 0)
		return 0;
	if (cw_spend(m, sources) < 0)
		return -1;
	found = look_at(m, m->base, target);
	/* `cp -r a new/` makes "new" itself the copy, unless it is a folder by then. */
	if (sources > 1)
		found = FOUND_FOLDER;
	else if (found == FOUND_NOTHING && cw_last_part(target.text).len == 0)
		found = FOUND_UNKNOWN;
	for (size_t i = 0; i < reading->operand_count; i++)
		if (is_source(&reading->operands[i]) &&
		    map_copy(m, target, found, &reading->operands[i], role) < 0)
			return -1;
	return 0;
}
