/* The rules that span several keys. Those that take a `void *` are a section's `check`. */
#ifndef FRESHET_CONFIG_CHECKS_H
#define FRESHET_CONFIG_CHECKS_H

#include "loader.h"

/* network_checks.c */
bool check_basic_auth(struct loader *loader, struct place place, void *value);
bool check_user(struct loader *loader, struct place place, void *value);
bool check_authorization(struct loader *loader, struct place place, void *value);
bool check_client_tls(struct loader *loader, struct place place, void *value);
bool check_header(struct loader *loader, struct place place, void *value);
bool check_upstream(struct loader *loader, struct place place, void *value);
/* Runs once the flags are applied. */
bool check_network(struct loader *loader, struct place root, const struct settings *settings);

/* signal_checks.c */
bool check_signal(struct loader *loader, struct place place, void *value);

/* references.c. Checks what signals refer to, and sorts them so that each follows those. */
bool check_references(struct loader *loader, struct place list, struct settings *settings);

#endif
