/* The value of a header that holds a secret, kept up to date when that is in a file. */
#ifndef FRESHET_NET_CREDENTIAL_H
#define FRESHET_NET_CREDENTIAL_H

#include "freshet/config/settings.h"

struct credential {
    struct text header;
    struct text scheme;   /* goes before the secret, with a space; may be empty */
    struct text username; /* if set, it and the secret are encoded for basic authentication */
    struct secret secret;
    bool is_public; /* a plain value, such as a tenant's name */
    /* Filled in here. */
    struct buffer value; /* the last that could be read */
    millis read_again_at;
};

/* A zeroed one is empty. */
struct credentials {
    struct arena arena;
    struct ARRAY(struct credential) all;
};

/* These copy what they are given, and fail if its file cannot be used. */
bool credentials_add(struct credentials *credentials, struct credential credential,
                     struct error *error);
bool credentials_add_basic(struct credentials *credentials, const struct basic_auth_settings *basic,
                           struct error *error);
void credentials_free(struct credentials *credentials);

/* Reads the file again unless that was done within the last second. */
bool credential_refresh(struct credential *credential, struct error *error);

/* Overwrites the secrets in a reply, since some servers quote the token that they refuse. */
void credentials_mask(const struct credentials *credentials, struct buffer *body);

/* Its time depends on nothing secret. One whose file has become unusable matches nothing. */
bool credential_matches(struct credential *credential, struct text presented);

#endif
