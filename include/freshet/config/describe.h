/* The settings described for editors and for people, from the tables that the loader follows. */
#ifndef FRESHET_CONFIG_DESCRIBE_H
#define FRESHET_CONFIG_DESCRIBE_H

#include "freshet/base/buffer.h"

/* JSON Schema, draft 7. It cannot tell all that the loader does, such as whether PromQL parses. */
void settings_write_schema(struct buffer *out);

/* Markdown: a heading and a table for each section. */
void settings_write_reference(struct buffer *out);

#endif
