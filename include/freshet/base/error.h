/*
 * The one error convention: a function that can fail takes a `struct error *` last, and returns
 * false or NULL after filling it with a message that a user can act on.
 */
#ifndef FRESHET_BASE_ERROR_H
#define FRESHET_BASE_ERROR_H

#include <stdbool.h>

/* Whose move it is. The edges turn this into an HTTP status, a gRPC status or an exit code. */
enum error_kind {
    ERROR_INVALID,         /* the input is malformed, or past a limit on its form */
    ERROR_UNSUPPORTED,     /* it is well formed but cannot be carried out */
    ERROR_TOO_LARGE,       /* it is past a limit on size */
    ERROR_UNAUTHENTICATED, /* credentials are missing or wrong */
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_UNAVAILABLE, /* a refusal: no trustworthy answer exists just now */
    ERROR_UPSTREAM,    /* the upstream is unreachable, or its reply is unusable */
    ERROR_TIMEOUT,
    ERROR_SYSTEM,
};

struct error {
    enum error_kind kind;
    char message[768];
};

void error_format(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fills the error and is false, so that a failure reads `return FAIL(error, ...)`. */
#define FAIL(error, kind, ...) (error_format(error, kind, __VA_ARGS__), false)

/* Puts context before the message: "context: message". */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
