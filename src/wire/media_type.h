/* The value of a Content-Type header. */
#ifndef FRESHET_WIRE_MEDIA_TYPE_H
#define FRESHET_WIRE_MEDIA_TYPE_H

#include "freshet/base/text.h"

/* Whether the part before any parameters is `type`, in any letter case. */
bool media_type_is(struct text header, const char *type);

/* A parameter's value, without quotes. Empty if there is none. */
struct text media_type_parameter(struct text header, const char *name);

#endif
