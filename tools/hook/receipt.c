/*
 * Cursor may announce a call twice: by preToolUse, and then by an event for its kind of tool. The
 * first leaves a receipt, a link whose text is a hash of the call, and the second takes it instead
 * of paying again. There are 256 places for receipts, so those that nothing takes never pile up. A
 * receipt that is lost only has the call judged and charged again.
 */
#include <sodium.h>
#include <unistd.h>

#include "hook.h"

/* The number is the version of what a receipt holds. */
#define RECEIPTS "/receipts-1"

struct receipt {
	char hash[2 * crypto_generichash_BYTES + 1];
	const char *folder, *path;
};

/* What both events say of a call. */
static struct cw_str describe(struct hook *hook, const struct message *message)
{
	const struct cw_host *cw = hook->cw;
	struct cw_value *facts = cw->new_map(hook->arena);
	struct cw_str folder = get_text(hook, message->args, "working_directory");

	put_text(hook, facts, "policy", cw_str_of(hook->door.policy ? hook->door.policy : ""));
	put_text(hook, facts, "session", message->session);
	put_text(hook, facts, "turn", get_text(hook, message->whole, "generation_id"));
	put_text(hook, facts, "tool", message->tool);
	if (cw_str_is(message->tool, hook->agent->shell_tool)) {
		put_text(hook, facts, "command", get_text(hook, message->args, "command"));
		put_text(hook, facts, "cwd", folder.len > 0 ? folder : message->cwd);
	} else if (cw_str_is(message->tool, "Read")) {
		put_text(hook, facts, "path", get_text(hook, message->args, "file_path"));
	} else {
		cw->map_put(hook->arena, facts, "args", message->args);
	}
	return cw->json_write(hook->arena, facts);
}

static bool prepare(struct hook *hook, const struct message *message, struct receipt *receipt)
{
	struct cw_str text = describe(hook, message);
	unsigned char hash[crypto_generichash_BYTES];

	receipt->folder = cli_folder(hook->arena, CW_FOLDER_STATE, RECEIPTS, NULL);
	if (!receipt->folder || sodium_init() < 0)
		return false;
	crypto_generichash(hash, sizeof(hash), (const unsigned char *)text.ptr, text.len, NULL, 0);
	sodium_bin2hex(receipt->hash, sizeof(receipt->hash), hash, sizeof(hash));
	receipt->path =
		hook->cw->format(hook->arena, "%s/%.2s", receipt->folder, receipt->hash).ptr;
	return !hook->cw->arena_failed(hook->arena);
}

void receipt_leave(struct hook *hook, const struct message *message)
{
	struct receipt receipt;

	if (!prepare(hook, message, &receipt) ||
	    hook->cw->folder_make(receipt.folder, &hook->err) < 0)
		return;
	unlink(receipt.path);
	if (symlink(receipt.hash, receipt.path) < 0)
		return; /* another call has just taken the place */
}

bool receipt_take(struct hook *hook, const struct message *message)
{
	struct receipt receipt;
	char found[sizeof(receipt.hash)];

	return prepare(hook, message, &receipt) &&
	       readlink(receipt.path, found, sizeof(found)) == sizeof(found) - 1 &&
	       memcmp(found, receipt.hash, sizeof(found) - 1) == 0 && unlink(receipt.path) == 0;
}
