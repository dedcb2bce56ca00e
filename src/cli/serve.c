/* Runs the proxy until SIGTERM, and reloads it on SIGHUP or when one of its files changes. */
#include "commands.h"
#include "freshet/api/service.h"
#include "freshet/base/memory.h"
#include "freshet/net/log.h"
#include "freshet/net/stats.h"

#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>

#define WATCH_PERIOD (SECOND / 2)

/* Within the 30 s that Kubernetes allows by default. */
#define DRAIN_TIME (20 * SECOND)

struct server {
    const struct options *options;
    struct loop *loop;
    struct service *service;
    struct task *watch;
    struct task *give_up;
    uint64_t loaded; /* the files' signature at the last attempt to load */
    uint64_t seen;   /* and at the last look */
    bool is_draining;
};

/* stat() follows links, so this also sees Kubernetes swap a ConfigMap or a Secret. */
static uint64_t sign_file(const char *path, uint64_t signature)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return signature;
    }
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec};
    return text_hash((struct text){(const char *)facts, sizeof facts}, signature);
}

static uint64_t sign_certificates(const struct settings *settings, uint64_t signature)
{
    const struct server_tls_settings *server = &settings->server.tls_config;
    const struct client_tls_settings *client = &settings->upstream.tls_config;
    const struct text paths[] = {server->cert_file, server->key_file,  server->client_ca_file,
                                 client->ca_file,   client->cert_file, client->key_file};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        signature = sign_file(paths[i].data, signature);
    }
    return signature;
}

static void reload(void *context)
{
    struct server *server = context;
    if (server->is_draining) {
        return;
    }
    /* Taken before reading, so that a change in between is not missed. */
    uint64_t signature = sign_file(server->options->config, 0);
    struct error error;
    struct settings *settings = options_load_settings(server->options, &error);
    bool is_applied = settings && service_reload(server->service, settings, &error);
    server->loaded = sign_certificates(service_settings(server->service), signature);
    stats_count(is_applied ? STAT_RELOADS_APPLIED : STAT_RELOADS_REJECTED);
    stats_set(STAT_CONFIG_OK, is_applied);
    if (is_applied) {
        log_set_level(service_settings(server->service)->log_level);
        LOG_INFO("configuration reloaded");
    } else {
        LOG_ERROR("reload rejected; the old configuration stays", log_error(&error));
    }
}

/* A file is read only once it has stopped changing: half of one may be valid, and lack signals. */
static void watch(void *context)
{
    struct server *server = context;
    uint64_t signature =
        sign_certificates(service_settings(server->service), sign_file(server->options->config, 0));
    if (signature == server->seen && signature != server->loaded) {
        reload(server);
    }
    server->seen = signature;
    task_after(server->watch, WATCH_PERIOD);
}

static void stop(void *context)
{
    loop_stop(((struct server *)context)->loop);
}

static void drain(void *context)
{
    struct server *server = context;
    if (server->is_draining) {
        stop(server);
        return;
    }
    LOG_INFO("stopping");
    server->is_draining = true;
    task_after(server->give_up, DRAIN_TIME);
    service_drain(server->service, stop, server);
}

static void run(struct server *server)
{
    server->watch = task_new(server->loop, watch, server);
    server->give_up = task_new(server->loop, stop, server);
    task_soon(server->watch);
    stats_set(STAT_CONFIG_OK, 1);
    loop_run(server->loop);
    task_free(server->watch);
    task_free(server->give_up);
    service_free(server->service);
}

static void tune_allocator(void)
{
#ifdef __GLIBC__
    /*
     * Left alone, glibc learns to put buffers of up to 32 MiB among the series, where each large
     * reply leaves a hole that churn never closes. Arenas' blocks stay below this threshold.
     */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    /* It would also put off merging small free blocks, and then merge a million in one call. */
    mallopt(M_MXFAST, 0);
#endif
}

int serve_run(const struct options *options)
{
    struct server server = {.options = options, .loaded = sign_file(options->config, 0)};
    struct error error;
    struct settings *settings = options_load_settings(options, &error);
    if (!settings) {
        return command_fail(EXIT_USAGE, &error);
    }
    log_set_level(settings->log_level);
    tune_allocator();
    server.loaded = sign_certificates(settings, server.loaded);
    server.loop = loop_new(&error);
    if (!server.loop) {
        settings_free(settings);
        return command_fail(EXIT_FAILURE, &error);
    }
    loop_on_signal(server.loop, SIGHUP, reload, &server);
    loop_on_signal(server.loop, SIGTERM, drain, &server);
    loop_on_signal(server.loop, SIGINT, drain, &server);

    int status = EXIT_SUCCESS;
    server.service = service_new(server.loop, settings, &error);
    if (server.service) {
        run(&server);
    } else {
        status = command_fail(error.kind == ERROR_INVALID ? EXIT_USAGE : EXIT_FAILURE, &error);
    }
    loop_free(server.loop);
    return status;
}
