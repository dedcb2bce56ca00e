/* One logfmt line to stderr for each call: LOG_WARN("read failed", log_error(&error)). */
#ifndef FRESHET_NET_LOG_H
#define FRESHET_NET_LOG_H

#include "freshet/config/settings.h"

enum log_type {
    LOG_TYPE_TEXT,
    LOG_TYPE_INTEGER,
    LOG_TYPE_NUMBER,
    LOG_TYPE_DURATION,
};

/* Keys are plain words. Values may hold any bytes, and are quoted where they need it. */
struct log_field {
    const char *key;
    enum log_type type;
    union {
        struct text text;
        int64_t integer;
        double number;
    };
};

struct log_field log_text(const char *key, struct text value);
struct log_field log_string(const char *key, const char *value);
struct log_field log_integer(const char *key, int64_t value);
struct log_field log_number(const char *key, double value);
struct log_field log_duration(const char *key, millis value);
struct log_field log_error(const struct error *error); /* under the key "err" */

/* Each takes a message and then any fields, which are evaluated only if the level is on. */
#define LOG_DEBUG(...) LOG_AT(LOG_LEVEL_DEBUG, __VA_ARGS__, {0})
#define LOG_INFO(...) LOG_AT(LOG_LEVEL_INFO, __VA_ARGS__, {0})
#define LOG_WARN(...) LOG_AT(LOG_LEVEL_WARN, __VA_ARGS__, {0})
#define LOG_ERROR(...) LOG_AT(LOG_LEVEL_ERROR, __VA_ARGS__, {0})

#define LOG_AT(level, message, ...)                                                                \
    (log_is_on(level) ? log_write(level, message, (const struct log_field[]){__VA_ARGS__})         \
                      : (void)0)

/* The least level that is written; LOG_LEVEL_INFO at first. */
void log_set_level(enum log_level level);
bool log_is_on(enum log_level level);

/* For the macros above. `fields` ends with one that has no key. */
void log_write(enum log_level level, const char *message, const struct log_field *fields);

#endif
