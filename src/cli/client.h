/* The one way for a command to ask a running freshet. */
#ifndef FRESHET_CLI_CLIENT_H
#define FRESHET_CLI_CLIENT_H

#include "commands.h"
#include "freshet/wire/form.h"

#include <cJSON.h>

/* Writes the `data` of a successful reply for a person to read. */
typedef void client_printer(struct buffer *out, const cJSON *data);

/*
 * GETs `path` with the fields of `form`, which may be NULL. Prints the reply as it came under
 * --json, and else through `print`; or prints why there is none. Returns the exit code.
 */
int client_run(const struct options *options, const char *path, const struct form *form,
               client_printer *print);

/* Members of an object, which may be NULL. One that is missing or of another type is NULL, "" or
 * NaN. */
const cJSON *client_member(const cJSON *object, const char *key);
const char *client_string(const cJSON *object, const char *key);
double client_number(const cJSON *object, const char *key);

#endif
