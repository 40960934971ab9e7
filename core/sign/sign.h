/* Minisign's formats. A function with no comment is the one of the same name in module.h. */
#ifndef CW_SIGN_SIGN_H
#define CW_SIGN_SIGN_H

#include <callward/module.h>

int cw_key_make(struct cw_arena *arena, struct cw_str password, struct cw_str *public_key,
		struct cw_str *secret_key, struct cw_error *err);
int cw_key_id(struct cw_arena *arena, struct cw_str text, struct cw_str *id, struct cw_error *err);
int cw_signature_make(struct cw_arena *arena, struct cw_str secret_key, struct cw_str password,
		      struct cw_str data, struct cw_str comment, struct cw_str *signature,
		      struct cw_error *err);
int cw_signature_check(struct cw_arena *arena, struct cw_str public_key, struct cw_str data,
		       struct cw_str signature, struct cw_str *comment, struct cw_error *err);

/* The keys that policies and modules must be signed with. */
struct cw_trust;

/* Looks for them in the user's and the system's folder. *trust is NULL if there are none. */
int cw_trust_load(struct cw_arena *arena, struct cw_str config, struct cw_str system,
		  const struct cw_trust **trust, struct cw_error *err);

/* Checks `data`, the bytes read from `path`, against PATH.minisig. */
int cw_trust_check(const struct cw_trust *trust, struct cw_arena *arena, const char *path,
		   struct cw_str data, struct cw_error *err);

#endif
