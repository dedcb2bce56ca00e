#include "freshet/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGEST_EXACT_INTEGER 9007199254740992.0

void number_write_integer(struct buffer *out, int64_t value)
{
    char digits[24];
    char *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0) {
        *--first = '-';
    }
    buffer_add(out, (struct text){first, (size_t)(digits + sizeof digits - first)});
}

void number_write(struct buffer *out, double value)
{
    if (!isfinite(value)) {
        buffer_add_string(out, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
        return;
    }
    if (fabs(value) < LARGEST_EXACT_INTEGER && value == (double)(int64_t)value) {
        number_write_integer(out, (int64_t)value);
        return;
    }
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (precision == 17 || strtod(digits, NULL) == value) {
            break;
        }
    }
    buffer_add_string(out, digits);
}

bool number_parse(struct text text, double *value)
{
    char string[512];
    if (text.length == 0 || text.length >= sizeof string || isspace((unsigned char)text.data[0])) {
        return false;
    }
    memcpy(string, text.data, text.length);
    string[text.length] = '\0';

    char *end;
    errno = 0;
    *value = strtod(string, &end);
    return end == string + text.length && !(errno == ERANGE && isinf(*value));
}
