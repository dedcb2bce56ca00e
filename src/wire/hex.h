/* Hexadecimal digits, as escapes use them. */
#ifndef FRESHET_WIRE_HEX_H
#define FRESHET_WIRE_HEX_H

#include <stdint.h>

/* The value of exactly `count` digits, at most 7, in either case. Negative if one is no digit. */
static inline int32_t hex_read(const char *digits, int count)
{
    int32_t value = 0;
    for (int i = 0; i < count; i++) {
        int letter = digits[i] | 0x20;
        if (digits[i] >= '0' && digits[i] <= '9') {
            value = value * 16 + (digits[i] - '0');
        } else if (letter >= 'a' && letter <= 'f') {
            value = value * 16 + (letter - 'a' + 10);
        } else {
            return -1;
        }
    }
    return value;
}

#endif
