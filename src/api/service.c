#include "freshet/config/load.h"
#include "freshet/ingest/replicas.h"
#include "freshet/net/log.h"
#include "routes.h"
#include "scaler.h"
#include "scaler_streams.h"

#define TICK_PERIOD (SECOND / 2)

/* About half a millisecond of work. */
#define INHERITED_PER_TURN 256

static void become_ready(struct service *service)
{
    if (!service->is_ready) {
        LOG_INFO("ready");
    }
    service->is_ready = true;
}

static void end_inheritance(struct service *service)
{
    task_cancel(service->inherit);
    inheritance_free(service->inheritance);
    service->inheritance = NULL;
}

static void take_over(struct service *service)
{
    struct generation *next = service->next;
    const struct guard_settings *before = &service->current->settings->guard;
    end_inheritance(service);
    if (before->max_age != next->settings->guard.max_age ||
        before->ttl != next->settings->guard.ttl) {
        polls_clear(&service->polls);
    }
    generation_retire(service->current);
    service->current = next;
    service->next = NULL;
    streams_review(service->streams);
    LOG_INFO("the new configuration is answering",
             log_integer("signals", (int64_t)next->settings->signals.count));
}

static void inherit(void *context)
{
    struct service *service = context;
    if (service->inheritance &&
        !inheritance_step(service->inheritance, INHERITED_PER_TURN, reader_now(&service->reader))) {
        task_soon(service->inherit);
        return;
    }
    take_over(service);
    become_ready(service);
}

static void on_ready(void *context)
{
    struct service *service = context;
    if (sync_is_ready(service->current->sync)) {
        become_ready(service);
    }
    if (service->next && sync_is_ready(service->next->sync) && !service->inheritance) {
        if (service->next_inherits) {
            service->inheritance =
                inheritance_new(service->next->signals, service->current->signals);
        }
        inherit(service);
    }
}

static void on_changed(void *context)
{
    streams_notice_samples(((struct service *)context)->streams);
}

static struct generation *newest(const struct service *service)
{
    return service->next ? service->next : service->current;
}

/* History is read only once it is known which replica has it. */
static void on_ranked(void *context)
{
    sync_start(newest(context)->sync);
}

static struct generation *new_generation(struct service *service, struct shared_settings *shared)
{
    replicas_free(service->replicas);
    service->replicas = replicas_new(&service->reader, on_ranked, service);
    return generation_new(&service->reader, shared, ++service->generation_count,
                          (struct sync_hooks){on_ready, on_changed, service});
}

static void prepare_next(struct service *service, struct shared_settings *shared, bool inherits)
{
    struct generation *superseded = service->next;
    end_inheritance(service);
    service->next_inherits = inherits && (!superseded || service->next_inherits);
    service->next = new_generation(service, shared);
    generation_retire(superseded);
    if (!inherits) {
        sync_stop(service->current->sync);
        polls_clear(&service->polls);
    }
}

/* What is in memory may now lie in the future and pass for fresh, so none of it answers again. */
static void start_over(void *context)
{
    struct service *service = context;
    LOG_WARN("the clock has gone back, so everything is read again");
    prepare_next(service, newest(service)->shared, false);
    take_over(service);
    wheel_rewind(service->polls.wheel, reader_now(&service->reader));
}

static void tick(void *context)
{
    struct service *service = context;
    generation_count_excess(service->current);
    if (polls_expire(&service->polls, reader_now(&service->reader))) {
        task_after(service->tick, TICK_PERIOD);
    } else {
        task_soon(service->tick);
    }
}

/* Reads every file that the settings name, and changes nothing. */
static bool prepare(const struct settings *settings, struct gate_config **gate,
                    struct upstream_config **upstream, struct error *error)
{
    *gate = gate_prepare(settings, error);
    *upstream = *gate ? upstream_prepare(&settings->upstream, error) : NULL;
    if (!*upstream) {
        gate_config_free(*gate);
    }
    return *upstream != NULL;
}

static bool start(struct service *service, const struct settings *settings, struct error *error)
{
    struct gate_config *gate_config;
    struct upstream_config *upstream_config;
    if (!prepare(settings, &gate_config, &upstream_config, error)) {
        return false;
    }
    struct reader *reader = &service->reader;
    service->gate = gate_new(service->loop, gate_config);
    reader->upstream = upstream_new(service->loop, upstream_config, error);
    reader->worker = reader->upstream ? worker_new(service->loop, error) : NULL;
    if (!reader->worker) {
        return false;
    }
    reader_init(reader, service->loop, reader->upstream, reader->worker, service->start_over);
    reader_set_protocol(reader, settings->upstream.protocol);
    service->http =
        http_server_new(service->gate, &settings->listen, routes_handle, service, error);
    if (!service->http || settings->grpc_listen.host.length == 0) {
        return service->http != NULL;
    }
    service->grpc =
        grpc_server_new(service->gate, &settings->grpc_listen, scaler_handle, service, error);
    if (service->grpc) {
        LOG_INFO("serving gRPC", log_text("host", settings->grpc_listen.host),
                 log_integer("port", grpc_server_port(service->grpc)));
    }
    return service->grpc != NULL;
}

struct service *service_new(struct loop *loop, struct settings *settings, struct error *error)
{
    struct service *service = memory_new(1, sizeof *service);
    service->loop = loop;
    service->start_over = task_new(loop, start_over, service);
    service->inherit = task_new(loop, inherit, service);
    service->streams = streams_new(service);
    polls_init(&service->polls, loop_wall_time());
    if (!start(service, settings, error)) {
        settings_free(settings);
        service_free(service);
        return NULL;
    }
    service->current = new_generation(service, shared_settings_new(settings));
    service->tick = task_new(loop, tick, service);
    task_soon(service->tick);
    LOG_INFO("listening", log_text("host", settings->listen.host),
             log_integer("port", http_server_port(service->http)),
             log_integer("signals", (int64_t)settings->signals.count),
             log_string("version", PACKAGE_VERSION));
    return service;
}

void service_free(struct service *service)
{
    if (service->http) {
        http_server_free(service->http);
    }
    if (service->grpc) {
        grpc_server_free(service->grpc);
    }
    streams_free(service->streams);
    task_free(service->tick);
    task_free(service->start_over);
    task_free(service->inherit);
    inheritance_free(service->inheritance);
    replicas_free(service->replicas);
    generation_retire(service->next);
    generation_retire(service->current);
    polls_release(&service->polls);
    table_free(&service->flights, NULL);
    if (service->reader.worker) {
        worker_free(service->reader.worker);
    }
    if (service->reader.upstream) {
        upstream_free(service->reader.upstream);
    }
    if (service->gate) {
        gate_free(service->gate);
    }
    buffer_free(&service->scratch);
    free(service);
}

static bool is_same_address(const struct address *a, const struct address *b)
{
    return text_equal(a->host, b->host) && a->port == b->port;
}

static bool shares_a_url(const struct upstream_settings *a, const struct upstream_settings *b)
{
    ARRAY_EACH(url, &a->urls) {
        if (texts_contain(&b->urls, *url)) {
            return true;
        }
    }
    return a->urls.count == 0 && b->urls.count == 0;
}

bool service_reload(struct service *service, struct settings *settings, struct error *error)
{
    const struct settings *before = service_settings(service);
    struct gate_config *gate_config;
    struct upstream_config *upstream_config;
    bool keeps_addresses =
        (is_same_address(&before->listen, &settings->listen) &&
         is_same_address(&before->grpc_listen, &settings->grpc_listen)) ||
        FAIL(error, ERROR_INVALID, "`listen` and `grpc_listen` change only with a restart");
    if (!keeps_addresses || !prepare(settings, &gate_config, &upstream_config, error)) {
        settings_free(settings);
        return false;
    }

    struct arena arena = {0};
    struct upstream *upstream = service->reader.upstream;
    struct text tenant = caller_configured_tenant(upstream, &arena);
    gate_commit(service->gate, gate_config);
    upstream_commit(upstream, upstream_config);
    bool is_same_data = shares_a_url(&before->upstream, &settings->upstream) &&
                        text_equal(tenant, caller_configured_tenant(upstream, &arena));
    arena_free(&arena);

    reader_set_protocol(&service->reader, settings->upstream.protocol);
    prepare_next(service, shared_settings_new(settings), is_same_data);
    streams_review(service->streams);
    return true;
}

const struct settings *service_settings(const struct service *service)
{
    return newest(service)->settings;
}

void service_drain(struct service *service, loop_callback *drained, void *context)
{
    service->is_draining = true;
    streams_review(service->streams);
    gate_drain(service->gate, drained, context);
}
