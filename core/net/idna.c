/*
 * Few names are international, and libidn2 with its tables of Unicode takes longer to load than all
 * our other libraries. So it is loaded for the first such name, and then stays.
 */
#include "core/net/idna.h"

#include <dlfcn.h>
#include <idn2.h>
#include <stdbool.h>
#include <string.h>

#define LIBRARY "libidn2.so.0"
#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

struct idn2 {
	__typeof__(idn2_lookup_u8) *lookup;
	__typeof__(idn2_strerror) *describe;
	__typeof__(idn2_free) *release;
};

static bool load(struct idn2 *idn2)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	if (!library)
		return false;
	*idn2 = (struct idn2){ FUNCTION(library, idn2_lookup_u8), FUNCTION(library, idn2_strerror),
			       FUNCTION(library, idn2_free) };
	dlclose(library);
	return idn2->lookup && idn2->describe && idn2->release;
}

/* Whether the transitional mapping would give another name than a browser's mapping does. */
static bool has_deviation(const char *name)
{
	return strstr(name, "\u00df") || strstr(name, "\u03c2") || strstr(name, "\u200c") ||
	       strstr(name, "\u200d");
}

const char *cw_idna_to_ascii(char *name, size_t size)
{
	uint8_t *ascii = NULL;
	struct idn2 idn2;
	int rc;

	if (strstr(name, "\u1e9e"))
		return "versions of Unicode map its capital sharp s differently";
	if (!load(&idn2))
		return "it is an international name, and " LIBRARY " cannot be loaded";
	rc = idn2.lookup((const uint8_t *)name, &ascii, IDN2_NONTRANSITIONAL);
	/* Browsers allow symbols, such as emoji, that libidn2 takes only in this mode. */
	if (rc == IDN2_DISALLOWED && !has_deviation(name))
		rc = idn2.lookup((const uint8_t *)name, &ascii, IDN2_TRANSITIONAL);
	if (rc != IDN2_OK)
		return idn2.describe(rc);
	*stpncpy(name, (const char *)ascii, size - 1) = 0;
	idn2.release(ascii);
	return NULL;
}
