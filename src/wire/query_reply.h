/* The envelope that all replies of the query API share. */
#ifndef FRESHET_WIRE_QUERY_REPLY_H
#define FRESHET_WIRE_QUERY_REPLY_H

#include "json_reader.h"

/* Reads the one value of a reply's "data". */
typedef bool query_data_reader(struct json_reader *reader, void *context, struct error *error);

/*
 * Walks a whole reply, and fails with ERROR_UPSTREAM unless it is a well-formed success. `doubt`
 * is set to its first warning, or to a remark that it is partial, or else to the empty text.
 */
bool query_reply_read(struct arena *arena, struct text body, query_data_reader *read_data,
                      void *context, struct text *doubt, struct error *error);

#endif
