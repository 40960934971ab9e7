/* International names, by libidn2. */
#ifndef CW_NET_IDNA_H
#define CW_NET_IDNA_H

#include <stddef.h>

/* Turns a name into ASCII, in its place of `size` bytes. Returns a fault, or NULL. */
const char *cw_idna_to_ascii(char *name, size_t size);

#endif
