/* The running proxy: its servers, its upstream and its signals. */
#ifndef FRESHET_API_SERVICE_H
#define FRESHET_API_SERVICE_H

#include "freshet/config/settings.h"
#include "freshet/net/loop.h"

/* Takes over the settings, also when it fails. */
struct service *service_new(struct loop *loop, struct settings *settings, struct error *error);
void service_free(struct service *service);

/*
 * Takes over the settings. It changes nothing if it fails. Otherwise the old signals go on
 * answering until the new ones have read their history.
 */
bool service_reload(struct service *service, struct settings *settings, struct error *error);

/* The settings given last, even if their signals are not answering yet. */
const struct settings *service_settings(const struct service *service);

/* Stops taking requests, and calls back when those in flight are answered. */
void service_drain(struct service *service, loop_callback *drained, void *context);

#endif
