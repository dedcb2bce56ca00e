libio_a_SOURCES += \
	include/freshet/net/credential.h \
	include/freshet/net/file.h \
	include/freshet/net/gate.h \
	include/freshet/net/grpc_server.h \
	include/freshet/net/http.h \
	include/freshet/net/http_client.h \
	include/freshet/net/http_server.h \
	include/freshet/net/limits.h \
	include/freshet/net/log.h \
	include/freshet/net/loop.h \
	include/freshet/net/stats.h \
	include/freshet/net/stats_table.h \
	include/freshet/net/upstream.h \
	include/freshet/net/worker.h \
	src/net/connection.c \
	src/net/connection.h \
	src/net/credential.c \
	src/net/curl_request.c \
	src/net/curl_request.h \
	src/net/events.h \
	src/net/file.c \
	src/net/gate.c \
	src/net/gate_config.c \
	src/net/gatekeeper.h \
	src/net/grpc_call.c \
	src/net/grpc_call.h \
	src/net/grpc_server.c \
	src/net/gzip.c \
	src/net/gzip.h \
	src/net/http.c \
	src/net/http_client.c \
	src/net/http_request.c \
	src/net/http_request.h \
	src/net/http_server.c \
	src/net/listener.c \
	src/net/listener.h \
	src/net/log.c \
	src/net/loop.c \
	src/net/stats.c \
	src/net/tls.c \
	src/net/tls.h \
	src/net/upstream.c \
	src/net/upstream_call.c \
	src/net/upstream_call.h \
	src/net/upstream_config.c \
	src/net/upstream_config.h \
	src/net/worker.c

check_PROGRAMS += \
	tests/unit/net_auth_test \
	tests/unit/net_grpc_test \
	tests/unit/net_http_test \
	tests/unit/net_loop_test \
	tests/unit/net_upstream_test
