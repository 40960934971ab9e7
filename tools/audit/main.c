/* callward audit: verifies, shows, exports and sums up the log. */
#include "audit.h"

static const char help[] =
	"usage: callward audit verify [-k KEY]... [-c FILE]... [--partial] [--json] [LOG]\n"
	"       callward audit checkpoint [-s SECRET-KEY] [LOG]\n"
	"       callward audit show [FILTER]... [--json] [--follow] [LOG]\n"
	"       callward audit report [-k KEY]... [-c FILE]... [--partial] [-o FILE] [LOG]\n"
	"\n"
	"LOG is a file, whose rotated files in LOG.d are read first, or - for standard input.\n"
	"Without it, the log is that of the policy in force, or of -p POLICY.\n"
	"\n"
	"verify checks the chain, and names the first bad record.\n"
	"  -k, --key KEY           demand checkpoints signed by this public key (a file or text)\n"
	"  -c, --checkpoint FILE   hold the log to the checkpoints exported to FILE\n"
	"      --partial           accept a log whose start is missing\n"
	"\n"
	"checkpoint verifies the log, then prints a checkpoint to keep somewhere else.\n"
	"  -s, --secret-key FILE   sign the last record with this key\n"
	"\n"
	"show prints records. Those that pass every filter are shown.\n"
	"      --decision WORD     allow, ask, deny or error\n"
	"      --event WORD        decision, result, approval, reset, recovery, rotation or\n"
	"                          checkpoint\n"
	"      --tool GLOB, --agent GLOB, --session GLOB\n"
	"      --since TIME, --until TIME\n"
	"                          a date, an RFC 3339 time, or an age such as 15m\n"
	"  -f, --follow            go on printing records as they come\n"
	"\n"
	"report writes one HTML page that sums the log up, and says whether it verifies.\n"
	"  -o, --output FILE       where to write it; standard output by default\n"
	"\n"
	"examples:\n"
	"  callward audit verify\n"
	"  callward audit checkpoint -s audit.key >> /mnt/safe/checkpoints.jsonl\n"
	"  callward audit verify -k audit.pub -c /mnt/safe/checkpoints.jsonl\n"
	"  callward audit show --decision deny --since 1h --follow\n"
	"  callward audit report -o report.html\n";

int audit_help(void)
{
	fputs(help, stdout);
	return CLI_OK;
}

static const char *first_log(struct cw_arena *arena, const struct cw_value *stack,
			     struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();

	for (size_t i = 0; i < cw->value_count(stack); i++) {
		const struct cw_value *entry = cw->value_at(stack, i);
		struct cw_str path = log_text(entry, "with.path");

		if (cw_str_is(log_text(entry, "module"), "audit"))
			return path.len > 0 ? path.ptr : log_default_path(arena, err);
	}
	cw->fail(err, NULL, "the policy has no audit entry");
	return NULL;
}

int audit_find_log(struct cw_arena *arena, int argc, char **argv, const char *policy,
		   const char **path)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *described = NULL;
	struct cw_engine *engine;
	struct cw_error err;

	if (argc - optind + (policy != NULL) > 1)
		return cli_fail(
			"audit %s takes one log or one policy, and reads rotated files by itself",
			argv[0]);
	*path = argv[optind];
	if (*path)
		return CLI_OK;
	engine = cw_engine_open(policy, &err);
	if (engine)
		described = cli_take_json(arena, cw_engine_describe(engine, &err), &err);
	if (described)
		*path = first_log(arena, cw->value_get(described, "stack"), &err);
	cw_engine_close(engine);
	return *path ? CLI_OK : cli_fail("%s; name the log's file instead", err.message);
}

static int dispatch(struct cw_arena *arena, int argc, char **argv)
{
	static const char *const names[] = { "verify", "checkpoint", "show", "report", NULL };
	static int (*const commands[])(struct evidence *, int, char **) = {
		audit_verify,
		audit_checkpoint,
		audit_show,
		audit_report,
	};

	if (argc == 0) {
		fputs(help, stderr);
		return CLI_BAD_INPUT;
	}
	if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
		return audit_help();
	for (size_t i = 0; i < CLI_COUNT(commands); i++) {
		if (strcmp(argv[0], names[i]) == 0) {
			struct evidence evidence = { .arena = arena };
			int status = commands[i](&evidence, argc, argv);

			evidence_release(&evidence);
			return status;
		}
	}
	return cli_fail_unknown("audit command", argv[0], names);
}

int main(int argc, char **argv)
{
	return cli_run(dispatch, argc - 1, argv + 1);
}
