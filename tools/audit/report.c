/* callward audit report */
#include <stdlib.h>

#include "audit.h"
#include "summary.h"

static void add_line(void *summary, const struct log_line *line)
{
	summary_add(summary, line);
}

/* The page repeats the log, so a file of it is as private as the log is. */
static int write_page(const struct evidence *evidence, const struct summary *summary,
		      const char *log, const char *output)
{
	int status = CLI_OK;
	char *text = NULL;
	size_t len = 0;
	FILE *page = open_memstream(&text, &len);
	int rc = page ? page_write(page, evidence->arena, summary, log, &evidence->chain,
				   evidence->signed_up_to)
		      : -1;

	if ((page && fclose(page) != 0) || rc < 0)
		status = cli_fail("out of memory");
	else if (output && strcmp(output, "-") != 0)
		status = cli_write_file(evidence->arena, output, cw_str_span(text, len), 0600);
	else
		fwrite(text, 1, len, stdout);
	free(text);
	return status;
}

static int report(struct evidence *evidence, const char *log, const char *output)
{
	struct summary *summary = calloc(1, sizeof(*summary));
	int status;

	if (!summary)
		return cli_fail("out of memory");
	status = evidence_read_log(evidence, log, add_line, summary);
	summary_finish(summary);
	if (status != CLI_BAD_INPUT && write_page(evidence, summary, log, output) != CLI_OK)
		status = CLI_BAD_INPUT;
	if (status == CLI_NO)
		cli_fail("the chain does not verify: %s", evidence->chain.fault.message);
	free(summary);
	return status;
}

int audit_report(struct evidence *evidence, int argc, char **argv)
{
	static const struct option options[] = {
		EVIDENCE_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		AUDIT_OPTIONS,
		{ 0 },
	};
	const char *log, *output = NULL, *policy = NULL;
	int option;

	while ((option = cli_option(argc, argv, EVIDENCE_LETTERS "o:" AUDIT_LETTERS, options)) !=
	       -1) {
		if (option == 'h')
			return audit_help();
		if (option == 'p')
			policy = optarg;
		else if (option == 'o')
			output = optarg;
		else if (evidence_option(evidence, option) != CLI_OK)
			return CLI_BAD_INPUT;
	}
	if (audit_find_log(evidence->arena, argc, argv, policy, &log) != CLI_OK)
		return CLI_BAD_INPUT;
	return report(evidence, log, output);
}
