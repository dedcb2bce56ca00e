#include "freshet/base/time.h"

#include "freshet/base/memory.h"
#include "freshet/base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#define LONGEST ((millis)1000000000000000)

static const struct unit {
    const char *name;
    millis length;
} units[] = {
    {"y", 365 * DAY}, {"w", 7 * DAY}, {"d", DAY}, {"h", HOUR},
    {"m", MINUTE},    {"s", SECOND},  {"ms", 1},
};

bool time_from_seconds(double seconds, millis *time)
{
    if (!(fabs(seconds) <= time_seconds(LONGEST))) {
        return false;
    }
    *time = llround(seconds * SECOND);
    return true;
}

/* Takes the leading characters of one class off `rest`. */
static struct text take_while(struct text *rest, int (*is_wanted)(int))
{
    struct text taken = {rest->data, 0};
    while (rest->length > 0 && is_wanted((unsigned char)*rest->data)) {
        rest->data++;
        rest->length--;
        taken.length++;
    }
    return taken;
}

bool time_parse_duration(struct text text, millis *duration)
{
    *duration = 0;
    if (text_is(text, "0")) {
        return true;
    }
    size_t unit = 0;
    do {
        double count;
        if (!number_parse(take_while(&text, isdigit), &count)) {
            return false;
        }
        struct text name = take_while(&text, isalpha);
        while (unit < COUNT_OF(units) && !text_is(name, units[unit].name)) {
            unit++;
        }
        if (unit == COUNT_OF(units) || count * (double)units[unit].length > (double)LONGEST) {
            return false;
        }
        *duration += (millis)count * units[unit++].length;
    } while (text.length > 0);
    return true;
}

/* Whether the text starts with this shape, in which a 0 stands for any digit. */
static bool has_shape(struct text text, struct text shape)
{
    for (size_t i = 0; i < shape.length; i++) {
        if (i == text.length || (shape.data[i] == '0' ? !isdigit((unsigned char)text.data[i])
                                                      : text.data[i] != shape.data[i])) {
            return false;
        }
    }
    return true;
}

static int two_digits(const char *digits)
{
    return (digits[0] - '0') * 10 + (digits[1] - '0');
}

static bool parse_zone(struct text zone, millis *offset)
{
    *offset = 0;
    if (zone.length == 6 && (has_shape(zone, TEXT("+00:00")) || has_shape(zone, TEXT("-00:00")))) {
        *offset = two_digits(zone.data + 1) * HOUR + two_digits(zone.data + 4) * MINUTE;
        *offset *= zone.data[0] == '-' ? -1 : 1;
        return true;
    }
    return text_is(zone, "Z");
}

static bool parse_calendar(const char *date, millis *time)
{
    const struct tm given = {
        .tm_year = two_digits(date) * 100 + two_digits(date + 2) - 1900,
        .tm_mon = two_digits(date + 5) - 1,
        .tm_mday = two_digits(date + 8),
        .tm_hour = two_digits(date + 11),
        .tm_min = two_digits(date + 14),
        .tm_sec = two_digits(date + 17),
    };
    struct tm normal = given;
    *time = timegm(&normal) * SECOND;
    /* timegm() carries a 30th of February or a 61st minute into the next field. */
    return normal.tm_mon == given.tm_mon && normal.tm_mday == given.tm_mday &&
           normal.tm_hour == given.tm_hour && normal.tm_min == given.tm_min;
}

bool time_parse_instant(struct text text, millis *time)
{
    const struct text shape = TEXT("0000-00-00T00:00:00");
    if (!has_shape(text, shape)) {
        double seconds;
        return number_parse(text, &seconds) && time_from_seconds(seconds, time);
    }
    if (!parse_calendar(text.data, time)) {
        return false;
    }
    struct text rest = {text.data + shape.length, text.length - shape.length};
    if (has_shape(rest, TEXT(".0"))) {
        rest = (struct text){rest.data + 1, rest.length - 1};
        struct text fraction = take_while(&rest, isdigit);
        millis place = 100;
        for (size_t i = 0; i < fraction.length; i++, place /= 10) {
            *time += (fraction.data[i] - '0') * place;
        }
    }
    millis offset;
    bool has_zone = parse_zone(rest, &offset);
    *time -= offset;
    return has_zone;
}

void time_write_seconds(struct buffer *out, millis time)
{
    if (time < 0) {
        buffer_add_byte(out, '-');
        time = -time;
    }
    number_write_integer(out, time / SECOND);
    millis rest = time % SECOND;
    if (rest > 0) {
        buffer_add_byte(out, '.');
    }
    for (millis place = 100; rest > 0; place /= 10) {
        buffer_add_byte(out, (char)('0' + rest / place));
        rest %= place;
    }
}

struct duration_text time_describe(millis duration)
{
    struct duration_text described = {"0s"};
    size_t length = 0;
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (unit->length <= DAY && duration >= unit->length) {
            length += (size_t)snprintf(described.text + length, sizeof described.text - length,
                                       "%" PRId64 "%s", duration / unit->length, unit->name);
            duration %= unit->length;
        }
    }
    return described;
}
