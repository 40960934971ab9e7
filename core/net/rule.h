/* One host rule, read from a policy. */
#ifndef CW_NET_RULE_H
#define CW_NET_RULE_H

#include "core/net/address.h"

enum cw_host_rule_kind {
	CW_HOST_RULE_ANY,
	CW_HOST_RULE_NAME,
	CW_HOST_RULE_RANGE, /* also a single address */
};

struct cw_host_range {
	struct cw_address base;
	uint8_t length;
};

/* A path pattern, and the pattern for all that is beneath it. */
struct cw_path_pattern {
	struct cw_str itself, beneath;
};

struct cw_path_rule {
	struct cw_path_pattern clean, loose; /* for the two forms that url.h describes */
};

struct cw_host_rule {
	const struct cw_value *source;
	const struct cw_host_rule *next; /* with the same name or range */
	const struct cw_value *methods;  /* NULL for all */
	const struct cw_path_rule *path; /* NULL for all */
	struct cw_str name;
	enum cw_host_rule_kind kind;
	uint16_t first_port, last_port; /* 0 if none is written */
	struct cw_host_range range;
	bool itself, subdomains;
};

int cw_host_rule_read(struct cw_arena *arena, const struct cw_value *source,
		      struct cw_host_rule *rule, struct cw_error *err);

#endif
