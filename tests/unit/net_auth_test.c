#include "freshet/net/upstream.h"

#include "net.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

struct identity {
    struct text certificate; /* self-signed, so it is its own CA */
    struct text key;
};

static struct identity make_identity(const char *name, const char *subject)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    X509_set_pubkey(certificate, key);
    X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, subject);
    X509_add_ext(certificate, names, -1);
    X509_sign(certificate, key, EVP_sha256());

    struct identity identity = {scratch_path(name),
                                scratch_path(arena_printf(&net.arena, "%s.key", name))};
    BIO *file = BIO_new_file(identity.certificate.data, "w");
    PEM_write_bio_X509(file, certificate);
    BIO_free(file);
    file = BIO_new_file(identity.key.data, "w");
    PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);
    BIO_free(file);
    X509_EXTENSION_free(names);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return identity;
}

static void tell_caller(struct http_request *request, void *context)
{
    (void)context;
    struct error error;
    enum caller caller = http_request_caller(request, &error);
    if (caller == CALLER_REJECTED) {
        http_reply_error(request, &error);
    } else {
        http_reply(request, 200, NULL, text_of(caller == CALLER_ANONYMOUS ? "anonymous" : "known"));
    }
}

static void use_tls(struct identity server, struct text client_ca)
{
    struct server_settings settings = {.tls_config = {server.certificate, server.key, client_ca}};
    gate_commit(net.gate, gate_config_of(settings, 100));
}

static int status_with(struct http_message message, const char *authorization)
{
    return fetch(with_header(message, "Authorization", authorization), NULL).response.status;
}

TEST(tokens_and_passwords_must_match_exactly)
{
    struct http_server *server = serve_http(tell_caller, NULL);
    struct http_message message = get(url_of("http", server, "/"));
    assert_string_equal(fetch(message, NULL).body.data, "anonymous");

    struct text file = scratch_file("token", "first\n");
    struct basic_auth_settings user = {TEXT("keda"), {.value = TEXT("pass")}};
    struct server_settings settings = {.bearer_token_files = {&file, 1, 1},
                                       .basic_auth_users = {&user, 1, 1}};
    gate_commit(net.gate, gate_config_of(settings, 100));
    struct outcome outcome = fetch(message, NULL);
    assert_contains(http_headers_get(&outcome.response.headers, "WWW-Authenticate").data, "Basic");
    const char *const wrong[] = {"",
                                 "Bearer",
                                 "Bearer firs",
                                 "Bearer first1",
                                 "Bearer First",
                                 "Basic first",
                                 "Bearer a2VkYTpwYXNz"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(status_with(message, wrong[i]), 401);
    }
    assert_int_equal(status_with(message, "bearer  first"), 200);
    assert_int_equal(status_with(message, "Basic a2VkYTpwYXNz"), 200);

    scratch_file("token", "second");
    RUN_UNTIL(status_with(message, "Bearer second") == 200);
    assert_int_equal(status_with(message, "Bearer first"), 401);
    http_server_free(server);
}

TEST(tls_is_verified_and_never_falls_back)
{
    struct http_server *server = serve_http(tell_caller, NULL);
    struct http_message plain = get(url_of("http", server, "/"));
    assert_int_equal(fetch(plain, NULL).response.status, 200);
    struct identity own = make_identity("server", "DNS:freshet.test");
    use_tls(own, TEXT(""));
    assert_contains(fetch(plain, NULL).body.data, "TLS is now required");
    assert_int_equal(fetch(plain, NULL).response.status, 0);

    struct http_message message = get(url_of("https", server, "/"));
    struct client_tls_settings tls = {.ca_file = own.certificate};
    assert_contains(fetch(message, &tls).error.message, "subject name");
    tls.server_name = TEXT("freshet.test");
    tls.ca_file = make_identity("ca", "DNS:other.test").certificate;
    assert_contains(fetch(message, &tls).error.message, "certificate problem");
    assert_int_equal(rename(own.certificate.data, tls.ca_file.data), 0);
    message.method = HTTP_POST;
    message.body = filler(MIB);
    assert_string_equal(fetch(message, &tls).body.data, "anonymous");
    http_server_free(server);
}

TEST(unusable_certificates_are_named)
{
    struct identity own = make_identity("server", "IP:127.0.0.1");
    struct settings settings = {
        .server.tls_config = {own.certificate, make_identity("other", "IP:127.0.0.1").key}};
    struct error error;
    assert_null(gate_prepare(&settings, &error));
    assert_contains(error.message, "other.key");
    settings.upstream.tls_config.ca_file = scratch_path("absent");
    assert_null(upstream_prepare(&settings.upstream, &error));
    assert_contains(strstr(error.message, "absent"), "No such file");
}

static int status_from(struct upstream *upstream, bool uses_credentials)
{
    struct upstream_request request = {get(TEXT("/")), .uses_credentials = uses_credentials};
    struct outcome outcome = {0};
    upstream_send(upstream, &request, &whole_receiver, &outcome);
    RUN_UNTIL(outcome.is_done);
    return outcome.response.status;
}

TEST(a_client_certificate_is_never_lent_and_ends_with_its_ca)
{
    struct identity own = make_identity("server", "IP:127.0.0.1");
    struct identity client = make_identity("client", "DNS:client.test");
    use_tls(own, client.certificate);
    struct http_server *server = serve_http(tell_caller, NULL);
    struct text url = url_of("https", server, "");
    struct upstream_settings settings = {
        .urls = {&url, 1, 1},
        .tls_config = {own.certificate, client.certificate, client.key},
    };
    struct error error;
    struct upstream *upstream = upstream_new(net.loop, upstream_prepare(&settings, &error), &error);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(status_from(upstream, true), 200);
        assert_int_equal(status_from(upstream, false), 401);
    }
    use_tls(own, client.certificate);
    assert_int_equal(status_from(upstream, true), 200);
    use_tls(own, own.certificate);
    assert_int_equal(status_from(upstream, true), 401); /* on the connection that was open */
    assert_int_equal(status_from(upstream, true), 0);
    upstream_free(upstream);
    http_server_free(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NET_TEST(tokens_and_passwords_must_match_exactly),
        NET_TEST(tls_is_verified_and_never_falls_back),
        NET_TEST(unusable_certificates_are_named),
        NET_TEST(a_client_certificate_is_never_lent_and_ends_with_its_ca),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
