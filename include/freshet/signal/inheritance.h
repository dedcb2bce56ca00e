/*
 * A new configuration takes over the samples of the old one, and what its unchanged signals
 * remember. That is done in steps, between which the old one goes on answering and taking samples.
 */
#ifndef FRESHET_SIGNAL_INHERITANCE_H
#define FRESHET_SIGNAL_INHERITANCE_H

#include "freshet/signal/signals.h"

/* Both must outlast the result. */
struct inheritance *inheritance_new(struct signals *heir, struct signals *old);

/* Handles about `budget` series or groups. Once it returns true, the heir must answer at once. */
bool inheritance_step(struct inheritance *inheritance, size_t budget, millis now);

/* At any point; NULL is allowed. */
void inheritance_free(struct inheritance *inheritance);

#endif
