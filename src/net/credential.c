#include "freshet/net/credential.h"

#include "freshet/net/file.h"
#include "freshet/net/http.h"
#include "freshet/net/limits.h"
#include "freshet/net/loop.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <strings.h>

static bool read_secret(const char *path, struct buffer *content, struct text *secret,
                        struct error *error)
{
    if (!file_read(path, LIMIT_SECRET_SIZE, content, error)) {
        return false;
    }
    if (content->length > LIMIT_SECRET_SIZE) {
        return FAIL(error, ERROR_INVALID, "%s is larger than %zu KiB, too large for a secret", path,
                    LIMIT_SECRET_SIZE / KIB);
    }
    *secret = buffer_text(content);
    if (text_starts_with(*secret, "\xef\xbb\xbf")) { /* a byte order mark */
        *secret = (struct text){secret->data + 3, secret->length - 3};
    }
    *secret = http_trim(*secret);
    if (secret->length == 0) {
        return FAIL(error, ERROR_INVALID, "%s is empty", path);
    }
    return http_header_is_valid(&(struct http_header){TEXT("Secret"), *secret}) ||
           FAIL(error, ERROR_INVALID, "%s must hold one line of text", path);
}

static void add_basic(struct buffer *out, struct text username, struct text password)
{
    struct buffer pair = {0};
    buffer_printf(&pair, "%.*s:%.*s", TEXT_FORMAT(username), TEXT_FORMAT(password));
    unsigned char *encoded = (unsigned char *)buffer_reserve(out, 2 * pair.length + 4);
    int length = EVP_EncodeBlock(encoded, (unsigned char *)pair.data, (int)pair.length);
    buffer_commit(out, (size_t)length);
    buffer_free(&pair);
}

static void set_value(struct credential *credential, struct text secret)
{
    buffer_clear(&credential->value);
    if (credential->scheme.length > 0) {
        buffer_printf(&credential->value, "%s ", credential->scheme.data);
    }
    if (credential->username.length > 0) {
        add_basic(&credential->value, credential->username, secret);
    } else {
        buffer_add(&credential->value, secret);
    }
}

bool credential_refresh(struct credential *credential, struct error *error)
{
    if (credential->secret.file.length == 0 || loop_boot_time() < credential->read_again_at) {
        return true;
    }
    struct buffer content = {0};
    struct text secret;
    bool is_read = read_secret(credential->secret.file.data, &content, &secret, error);
    if (is_read) {
        set_value(credential, secret);
        credential->read_again_at = loop_boot_time() + SECOND;
    }
    buffer_free(&content);
    return is_read;
}

bool credential_matches(struct credential *credential, struct text presented)
{
    size_t start = credential->scheme.length + 1;
    struct error ignored;
    if (!credential_refresh(credential, &ignored) || presented.length <= start ||
        strncasecmp(presented.data, credential->value.data, start) != 0) {
        return false;
    }
    struct text given = http_trim((struct text){presented.data + start, presented.length - start});
    /* A secret of another length takes as long: what was given is compared with itself. */
    bool is_as_long = given.length == credential->value.length - start;
    const char *expected = is_as_long ? credential->value.data + start : given.data;
    return CRYPTO_memcmp(given.data, expected, given.length) == 0 && is_as_long;
}

static void mask(struct buffer *body, const char *secret, size_t length)
{
    char *found;
    for (size_t done = 0; length > 0 && done < body->length &&
                          (found = memmem(body->data + done, body->length - done, secret, length));
         done = (size_t)(found - body->data) + length) {
        memset(found, '*', length);
    }
}

void credentials_mask(const struct credentials *credentials, struct buffer *body)
{
    ARRAY_EACH(credential, &credentials->all) {
        size_t start = credential->scheme.length > 0 ? credential->scheme.length + 1 : 0;
        if (!credential->is_public && credential->value.length > start) {
            mask(body, credential->value.data + start, credential->value.length - start);
        }
    }
}

bool credentials_add(struct credentials *credentials, struct credential credential,
                     struct error *error)
{
    struct arena *arena = &credentials->arena;
    struct credential copy = {
        .header = arena_copy(arena, credential.header),
        .scheme = arena_copy(arena, credential.scheme),
        .username = arena_copy(arena, credential.username),
        .secret.file = arena_copy(arena, credential.secret.file),
        .is_public = credential.is_public,
    };
    set_value(&copy, credential.secret.value);
    bool is_usable = credential_refresh(&copy, error);
    ARENA_PUSH(arena, &credentials->all, copy);
    return is_usable;
}

bool credentials_add_basic(struct credentials *credentials, const struct basic_auth_settings *basic,
                           struct error *error)
{
    struct credential credential = {
        .header = TEXT("Authorization"),
        .scheme = TEXT("Basic"),
        .username = basic->username,
        .secret = basic->password,
    };
    return credentials_add(credentials, credential, error);
}

void credentials_free(struct credentials *credentials)
{
    ARRAY_EACH(credential, &credentials->all) {
        buffer_free(&credential->value);
    }
    arena_free(&credentials->arena);
}
