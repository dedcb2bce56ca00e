/* Who is asking: what of a caller goes to the upstream, and what keeps callers apart. */
#ifndef FRESHET_API_CALLER_H
#define FRESHET_API_CALLER_H

#include "freshet/ingest/reader.h"
#include "freshet/net/gate.h"
#include "freshet/wire/form.h"

/*
 * The caller's own headers go on. Only a caller who passed freshet's authentication is lent the
 * configured credentials, and the proof that was meant for freshet stays here. The parameters are
 * those of `form`, which may be NULL, that are not the query API's own.
 */
struct identity caller_identity(const struct settings *settings, enum caller caller,
                                const struct http_headers *headers, const struct form *form,
                                struct arena *arena);

/* Fails with ERROR_FORBIDDEN if the headers name another tenant than the configured one. */
bool caller_check_tenant(struct upstream *upstream, const struct http_headers *headers,
                         struct arena *arena, struct error *error);

/* Equal for two configurations if they name the same tenant. */
struct text caller_configured_tenant(struct upstream *upstream, struct arena *arena);

/* Appends bytes that are equal for two identities only if the upstream cannot tell them apart. */
void caller_write_scope(struct buffer *out, const struct identity *identity);

struct identity caller_copy(const struct identity *identity, struct arena *arena);

#endif
