/* For executors whose system folders are not the host's: an image, or a guest. */
#ifndef CW_PINS_H
#define CW_PINS_H

#include "executor.h"

/* Refuses the call if it names a signed file in a way that could lead to another file there. */
int pins_check_names(const struct job *job);

#endif
