/* The parts of reading a URL that host rules share. */
#ifndef CW_NET_URL_H
#define CW_NET_URL_H

#include <callward/module.h>

#define CW_PORT_MAX 65535
#define CW_PORT_SSH 22
#define CW_PORT_GIT 9418

/* The longest path that a path rule can fit. */
#define CW_URL_PATH_MAX 4096

/* The port that a scheme implies, or 0 if it is not known. */
int cw_scheme_port(struct cw_str scheme);

/*
 * Whether git could find another host in `text` than the one in its first `authority` bytes. It
 * decodes an address before it cuts it up, and takes "@[" for the start of the host even in a path.
 */
bool cw_url_hides_host(struct cw_str text, size_t authority);

/*
 * Resolves dot segments, decodes the escapes that never matter and escapes what cannot be sent.
 * Fails if the outcome depends on whether the client or the server resolves it.
 */
bool cw_url_path_clean(struct cw_arena *arena, struct cw_str given, struct cw_str *path);

/*
 * A clean path as the most lenient server would read it: decoded as often as it can be, with "\" as
 * "/", and without ";parameters" and repeated or final slashes. Fails if it could lead anywhere.
 */
bool cw_url_path_loosen(struct cw_str path, char text[CW_URL_PATH_MAX + 1], struct cw_str *loose);

#endif
