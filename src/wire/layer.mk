libcore_a_SOURCES += \
	include/freshet/wire/exposition.h \
	include/freshet/wire/form.h \
	include/freshet/wire/grpc.h \
	include/freshet/wire/json.h \
	include/freshet/wire/query_decode.h \
	include/freshet/wire/query_edit.h \
	include/freshet/wire/query_encode.h \
	include/freshet/wire/remote_read.h \
	include/freshet/wire/remote_write.h \
	src/wire/collector.c \
	src/wire/collector.h \
	src/wire/compression.c \
	src/wire/compression.h \
	src/wire/excerpt.c \
	src/wire/exposition.c \
	src/wire/fields.h \
	src/wire/form.c \
	src/wire/frame.c \
	src/wire/frame.h \
	src/wire/grpc.c \
	src/wire/hex.h \
	src/wire/json.c \
	src/wire/json_reader.c \
	src/wire/json_reader.h \
	src/wire/media_type.c \
	src/wire/media_type.h \
	src/wire/message.c \
	src/wire/message.h \
	src/wire/query_decode.c \
	src/wire/query_edit.c \
	src/wire/query_encode.c \
	src/wire/query_reply.c \
	src/wire/query_reply.h \
	src/wire/remote_read_client.c \
	src/wire/remote_read_server.c \
	src/wire/remote_series.c \
	src/wire/remote_series.h \
	src/wire/remote_write.c \
	src/wire/xor.c \
	src/wire/xor.h

PROTO_CODE = proto/externalscaler.pb-c.c proto/remote.pb-c.c
PROTO_INCLUDES = proto/externalscaler.pb-c.h proto/remote.pb-c.h
PROTO_COMPILE = $(MKDIR_P) proto && $(PROTOC_C) --proto_path=$(srcdir)/proto --c_out=proto
nodist_libcore_a_SOURCES += $(PROTO_CODE) $(PROTO_INCLUDES)
BUILT_SOURCES += $(PROTO_CODE) $(PROTO_INCLUDES)
EXTRA_DIST += proto/externalscaler.proto proto/remote.proto

proto/externalscaler.pb-c.c: proto/externalscaler.proto
	$(AM_V_GEN)$(PROTO_COMPILE) $(srcdir)/proto/externalscaler.proto
proto/remote.pb-c.c: proto/remote.proto
	$(AM_V_GEN)$(PROTO_COMPILE) $(srcdir)/proto/remote.proto

# One run writes a source and its header, so a parallel make must not start a second.
proto/externalscaler.pb-c.h: proto/externalscaler.pb-c.c
	@touch $@
proto/remote.pb-c.h: proto/remote.pb-c.c
	@touch $@

# BUILT_SOURCES come first only for "all", "check" and "install", not for a named target.
PROTO_USERS = \
	src/wire/grpc.$(OBJEXT) \
	src/wire/remote_read_client.$(OBJEXT) \
	src/wire/remote_read_server.$(OBJEXT) \
	src/wire/remote_series.$(OBJEXT)
$(PROTO_USERS): $(PROTO_INCLUDES)

check_PROGRAMS += \
	tests/unit/exposition_test \
	tests/unit/form_test \
	tests/unit/grpc_wire_test \
	tests/unit/query_json_test \
	tests/unit/remote_test
