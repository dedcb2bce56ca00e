/* KEDA's external scaler. */
#ifndef FRESHET_API_SCALER_H
#define FRESHET_API_SCALER_H

#include "freshet/net/grpc_server.h"

/* The handler of the gRPC server. */
void scaler_handle(struct grpc_call *call, void *service);

#endif
