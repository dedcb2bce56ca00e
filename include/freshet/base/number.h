/* Numbers as Prometheus spells them. */
#ifndef FRESHET_BASE_NUMBER_H
#define FRESHET_BASE_NUMBER_H

#include "freshet/base/buffer.h"

/* The fewest digits that read back as the same double; or NaN, +Inf or -Inf. */
void number_write(struct buffer *out, double value);
void number_write_integer(struct buffer *out, int64_t value);

/* False unless the whole text is one number. NaN and the infinities are numbers here. */
bool number_parse(struct text text, double *value);

#endif
