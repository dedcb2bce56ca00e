#include "freshet/net/log.h"

#include "freshet/base/number.h"
#include "freshet/net/loop.h"

#include <stdio.h>
#include <time.h>

/* Values come from callers too, and a line must stay short enough for log collectors. */
#define LONGEST_VALUE ((size_t)2048)

static enum log_level least_level = LOG_LEVEL_INFO;

struct log_field log_text(const char *key, struct text value)
{
    return (struct log_field){key, LOG_TYPE_TEXT, .text = value};
}

struct log_field log_string(const char *key, const char *value)
{
    return log_text(key, text_of(value));
}

struct log_field log_integer(const char *key, int64_t value)
{
    return (struct log_field){key, LOG_TYPE_INTEGER, .integer = value};
}

struct log_field log_number(const char *key, double value)
{
    return (struct log_field){key, LOG_TYPE_NUMBER, .number = value};
}

struct log_field log_duration(const char *key, millis value)
{
    return (struct log_field){key, LOG_TYPE_DURATION, .integer = value};
}

struct log_field log_error(const struct error *error)
{
    return log_string("err", error->message);
}

void log_set_level(enum log_level level)
{
    least_level = level;
}

bool log_is_on(enum log_level level)
{
    return level >= least_level;
}

static bool needs_quotes(struct text value)
{
    for (size_t i = 0; i < value.length; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (byte <= ' ' || byte >= 0x7f || byte == '"' || byte == '=' || byte == '\\') {
            return true;
        }
    }
    return value.length == 0;
}

static void add_text(struct buffer *line, struct text value)
{
    if (value.length > LONGEST_VALUE) {
        buffer_add_quoted(line, (struct text){value.data, LONGEST_VALUE});
        line->length--; /* the closing quote */
        buffer_add(line, TEXT("...\""));
    } else if (needs_quotes(value)) {
        buffer_add_quoted(line, value);
    } else {
        buffer_add(line, value);
    }
}

static void add_field(struct buffer *line, struct log_field field)
{
    buffer_printf(line, " %s=", field.key);
    switch (field.type) {
    case LOG_TYPE_TEXT:
        add_text(line, field.text);
        break;
    case LOG_TYPE_INTEGER:
        number_write_integer(line, field.integer);
        break;
    case LOG_TYPE_NUMBER:
        number_write(line, field.number);
        break;
    case LOG_TYPE_DURATION:
        time_write_seconds(line, field.integer);
        buffer_add_byte(line, 's');
        break;
    }
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    static const char *const level_names[] = {"debug", "info", "warn", "error"};
    millis now = loop_wall_time();
    struct tm calendar;
    char date[32];
    strftime(date, sizeof date, "%FT%T", gmtime_r(&(time_t){now / SECOND}, &calendar));

    struct buffer line = {0};
    buffer_printf(&line, "time=%s.%03dZ level=%s", date, (int)(now % SECOND), level_names[level]);
    add_field(&line, log_string("msg", message));
    for (; fields->key; fields++) {
        add_field(&line, *fields);
    }
    buffer_add_byte(&line, '\n');
    fwrite(line.data, 1, line.length, stderr);
    buffer_free(&line);
}
