#include "freshet/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, enum error_kind kind, const char *format, ...)
{
    /* Formatted aside, because the arguments may include the old message. */
    struct error formatted = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, arguments);
    va_end(arguments);
    *error = formatted;
}

void error_prefix(struct error *error, const char *format, ...)
{
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_format(error, error->kind, "%s: %s", context, error->message);
}
