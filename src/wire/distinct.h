/* Lists of texts without repeats. */
#ifndef FRESHET_WIRE_DISTINCT_H
#define FRESHET_WIRE_DISTINCT_H

#include "freshet/base/array.h"

/* Sorts the texts, and keeps one of each. */
void distinct_sort(struct texts *texts);

/* Whether texts that have been through distinct_sort() include this one. */
bool distinct_contain(const struct texts *texts, struct text text);

#endif
