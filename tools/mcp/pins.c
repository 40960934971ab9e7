#include "pins.h"

#include <inttypes.h>

#include "../common/cli.h"
#include "../sign/keys.h"

/* FNV-1a only names the file. Two commands that shared one would have their tools withheld. */
const char *pins_default_path(struct cw_arena *arena, char *const *argv, struct cw_error *err)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *argv; argv++)
		for (size_t i = 0, len = strlen(*argv); i <= len; i++)
			hash = (hash ^ (unsigned char)(*argv)[i]) * 0x100000001b3;
	return cli_folder(arena, CW_FOLDER_STATE,
			  cw_host_get()->format(arena, "/pins/%016" PRIx64 ".json", hash).ptr, err);
}

const struct cw_value *pins_load(struct cw_arena *arena, const char *path, const char *key,
				 struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_value *keys = cw->new_list(arena), *by_name = cw->new_map(arena);
	const char *signature_path = cw->format(arena, "%s.minisig", path).ptr;
	const struct cw_value *file, *tools;
	struct cw_str text, signature, comment;

	if (cw->file_read(arena, path, PINS_FILE_MAX, &text, err) < 0 ||
	    cw->file_read(arena, signature_path, PINS_FILE_MAX, &signature, err) < 0 ||
	    keys_add_public(arena, keys, key, err) < 0 ||
	    cw->signature_check(arena, cw->value_str(cw->value_at(keys, 0)), text, signature,
				&comment, err) < 0 ||
	    !(file = cw->json_read(arena, text, err)))
		return NULL;
	if (!cw_str_is(cw->value_str(cw->value_get(file, "format")), PINS_FORMAT) ||
	    cw->value_int(cw->value_get(file, "version")) != PINS_VERSION) {
		cw->fail(err, NULL, "it is not version %d of %s", PINS_VERSION, PINS_FORMAT);
		return NULL;
	}
	tools = cw->value_get(file, "tools");
	for (size_t i = 0; i < cw->value_count(tools); i++) {
		const struct cw_value *tool = cw->value_at(tools, i);

		cw->map_put(arena, by_name, cw->value_str(cw->value_get(tool, "name")).ptr, tool);
	}
	return by_name;
}

bool pins_equal(const struct cw_value *a, const struct cw_value *b)
{
	const struct cw_host *cw = cw_host_get();

	if (!a || !b || cw->value_type(a) != cw->value_type(b) ||
	    cw->value_count(a) != cw->value_count(b))
		return false;
	for (size_t i = 0; i < cw->value_count(a); i++) {
		struct cw_str key = cw->value_key(a, i);
		const struct cw_value *other = cw_str_equal(key, cw->value_key(b, i))
						       ? cw->value_at(b, i)
						       : cw->value_get(b, key.ptr);

		if (strlen(key.ptr) < key.len || !pins_equal(cw->value_at(a, i), other))
			return false;
	}
	return cw->value_bool(a) == cw->value_bool(b) && cw->value_int(a) == cw->value_int(b) &&
	       cw->value_number(a) == cw->value_number(b) &&
	       cw_str_equal(cw->value_str(a), cw->value_str(b));
}
