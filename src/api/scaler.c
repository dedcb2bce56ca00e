#include "scaler.h"

#include "decision.h"
#include "scaler_streams.h"

#include <math.h>

#define SERVICE "/externalscaler.ExternalScaler/"

/* KEDA puts the trigger's index before it, which keeps the triggers of one object apart. */
#define METRIC_NAME "freshet"

/* It lives in the call's arena. */
struct scaler_call {
    struct service *service;
    struct grpc_call *call;
    const struct method *method;
    enum caller caller;
    struct text metric_name;
    struct trigger trigger;
};

static void finish_with(struct grpc_call *call, struct buffer *message)
{
    grpc_send(call, buffer_text(message));
    grpc_finish(call, NULL);
    buffer_free(message);
}

/* It asks nothing: only a failing GetMetrics starts KEDA's fallback, and this comes before it. */
static void serve_metric_spec(struct scaler_call *call)
{
    if (isnan(call->trigger.threshold)) {
        struct error error;
        error_format(&error, ERROR_INVALID, "metadata `threshold` is required");
        grpc_finish(call->call, &error);
        return;
    }
    struct buffer message = {0};
    grpc_encode_metric_spec(&message, TEXT(METRIC_NAME), call->trigger.threshold);
    finish_with(call->call, &message);
}

/* Finishes the call if there is none. */
static bool take_value(struct scaler_call *call, const struct reply *reply, double *value)
{
    struct error error;
    bool has_value = trigger_value(reply, value, &error);
    if (!has_value) {
        grpc_finish(call->call, &error);
    }
    return has_value;
}

static void send_metrics(void *context, const struct reply *reply)
{
    struct scaler_call *call = context;
    decision_record(CHANNEL_GRPC, reply);
    double value;
    if (take_value(call, reply, &value)) {
        struct buffer message = {0};
        grpc_encode_metric_value(&message, call->metric_name, value);
        finish_with(call->call, &message);
    }
}

/* This is no decision of its own: in each read, KEDA calls it straight after GetMetrics. */
static void send_activity(void *context, const struct reply *reply)
{
    struct scaler_call *call = context;
    double value;
    if (take_value(call, reply, &value)) {
        struct buffer message = {0};
        grpc_encode_is_active(&message, trigger_is_active(&call->trigger, value));
        finish_with(call->call, &message);
    }
}

static void ask_once(struct scaler_call *call, reply_callback *done)
{
    const struct question question =
        trigger_question(call->trigger.query, call->caller, grpc_call_headers(call->call),
                         grpc_call_arena(call->call));
    struct waiter *waiter = ask(call->service, &question, done, call);
    if (waiter) {
        grpc_on_cancel(call->call, ask_cancel, waiter);
    }
}

static void serve_metrics(struct scaler_call *call)
{
    ask_once(call, send_metrics);
}

static void serve_activity(struct scaler_call *call)
{
    ask_once(call, send_activity);
}

static void serve_stream(struct scaler_call *call)
{
    streams_open(call->service->streams, call->call, call->caller, &call->trigger);
}

static const struct method {
    const char *path;
    bool (*decode)(struct arena *arena, struct text message, struct scaler_request *request,
                   struct error *error);
    void (*serve)(struct scaler_call *call);
} methods[] = {
    {SERVICE "GetMetrics", grpc_decode_metrics_request, serve_metrics},
    {SERVICE "IsActive", grpc_decode_object_ref, serve_activity},
    {SERVICE "GetMetricSpec", grpc_decode_object_ref, serve_metric_spec},
    {SERVICE "StreamIsActive", grpc_decode_object_ref, serve_stream},
};

static const struct method *find_method(struct text path)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (text_is(path, methods[i].path)) {
            return &methods[i];
        }
    }
    return NULL;
}

/* Decoding can take dozens of times the message's size, which a stream must not keep. */
static bool read_request(struct scaler_call *call, struct error *error)
{
    struct arena scratch = {0};
    struct scaler_request request;
    bool is_valid =
        call->method->decode(&scratch, grpc_call_message(call->call), &request, error) &&
        trigger_read(&request, &call->trigger, error);
    if (is_valid) {
        struct arena *arena = grpc_call_arena(call->call);
        call->trigger.query = arena_copy(arena, call->trigger.query);
        call->metric_name = arena_copy(arena, request.metric_name);
    }
    arena_free(&scratch);
    return is_valid;
}

static void take_request(struct grpc_call *call, void *context)
{
    struct scaler_call *own = context;
    struct error error;
    own->caller = grpc_call_caller(call, &error);
    if (own->caller != CALLER_REJECTED && read_request(own, &error)) {
        own->method->serve(own);
    } else {
        grpc_finish(call, &error);
    }
}

void scaler_handle(struct grpc_call *call, void *service)
{
    const struct method *method = find_method(grpc_call_method(call));
    if (!method) {
        grpc_finish_unimplemented(call);
        return;
    }
    struct scaler_call *own = arena_alloc(grpc_call_arena(call), 1, sizeof *own);
    *own = (struct scaler_call){service, call, .method = method};
    grpc_read(call, take_request, own);
}
