/* The proxy that Callward's own environment names, as in a company's network. */
#ifndef CW_EGRESS_UPSTREAM_H
#define CW_EGRESS_UPSTREAM_H

#include <callward/module.h>

struct link;

/* Each is "" if it is not set. */
struct upstream_settings {
	struct cw_str http, https, exceptions;
};

struct upstream {
	struct cw_str host;
	int port;
	struct cw_str credentials; /* a whole header line, or "" */
};

void upstream_read(const struct cw_host *cw, struct cw_arena *arena,
		   struct upstream_settings *settings);

/* Whether link->target is reached through the upstream proxy. */
bool upstream_applies(struct link *link);

/* Fills in link->upstream. */
int upstream_choose(struct link *link);

/* Asks the upstream proxy, once link->server leads to it, for a tunnel to the target. */
int upstream_tunnel(struct link *link);

#endif
