"""KEDA's side of the external scaler, on Google's gRPC. Needs python3-grpcio and -protobuf."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import]
from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import]

from .certificates import Certificate
from .ports import HOST, free_port
from .server import Server
from .waiting import TIMEOUT

SERVICE = "/externalscaler.ExternalScaler/"

# Each field is numbered by its place. It is written apart from freshet's own .proto file.
MESSAGES = {
    "ScaledObjectRef": "string name, string namespace, repeated Entry scalerMetadata",
    "Entry": "string key, string value",
    "IsActiveResponse": "bool result",
    "MetricSpec": "string metricName, int64 targetSize, double targetSizeFloat",
    "GetMetricSpecResponse": "repeated MetricSpec metricSpecs",
    "GetMetricsRequest": "ScaledObjectRef scaledObjectRef, string metricName",
    "MetricValue": "string metricName, int64 metricValue, double metricValueFloat",
    "GetMetricsResponse": "repeated MetricValue metricValues",
}


def _classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="externalscaler.proto", syntax="proto3")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in enumerate(fields.split(", "), 1):
            *repeated, kind, name = declaration.split()
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
            if kind in MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return dict(message_factory.GetMessages([file]))


CLASSES = _classes()


class ScalerError(Exception):
    def __init__(self, cause: Any) -> None:
        self.status: str = cause.code().name
        self.details: str = cause.details()
        super().__init__(f"{self.status}: {self.details}")


class Stream(Iterator[bool]):
    """What StreamIsActive says. The iteration ends when the server finishes with OK."""

    def __init__(self, call: Any) -> None:
        self._call = call

    def __next__(self) -> bool:
        try:
            return bool(next(self._call).result)
        except grpc.RpcError as cause:
            raise ScalerError(cause) from None

    def cancel(self) -> None:
        self._call.cancel()


def grpc_flags() -> list[str]:
    """For Lab.freshet()."""
    return ["--grpc-listen", f"{HOST}:{free_port()}"]


class Scaler:
    """One connection to a freshet that has grpc_flags(). Keywords are a trigger's metadata."""

    def __init__(
        self,
        server: Server,
        ca_file: str | None = None,
        own: Certificate | None = None,
        headers: Mapping[str, str] = {},
    ) -> None:
        self._address = server.command[server.command.index("--grpc-listen") + 1]
        self._headers = tuple(headers.items())
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        if ca_file:
            files = [ca_file, own.key_file, own.cert_file] if own else [ca_file]
            trust = grpc.ssl_channel_credentials(*(Path(file).read_bytes() for file in files))
            self._channel = grpc.secure_channel(self._address, trust, options)
        else:
            self._channel = grpc.insecure_channel(self._address, options)

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: bytes) -> bytes:
        try:
            send = self._channel.unary_unary(SERVICE + method)
            return bytes(send(request, timeout=TIMEOUT, metadata=self._headers))
        except grpc.RpcError as cause:
            raise ScalerError(cause) from None

    def metric_spec(self, **metadata: str) -> Any:
        reply = self.call("GetMetricSpec", self._object(metadata).SerializeToString())
        (spec,) = CLASSES["GetMetricSpecResponse"].FromString(reply).metricSpecs
        return spec

    def metric(self, name: str = "freshet", /, **metadata: str) -> Any:
        request = CLASSES["GetMetricsRequest"](
            scaledObjectRef=self._object(metadata), metricName=name
        )
        reply = self.call("GetMetrics", request.SerializeToString())
        (metric,) = CLASSES["GetMetricsResponse"].FromString(reply).metricValues
        return metric

    def outcome(self, query: str) -> float | str:
        """The value from GetMetrics, or the name of its status."""
        try:
            return float(self.metric(query=query).metricValueFloat)
        except ScalerError as error:
            return error.status

    def is_active(self, **metadata: str) -> bool:
        reply = self.call("IsActive", self._object(metadata).SerializeToString())
        return bool(CLASSES["IsActiveResponse"].FromString(reply).result)

    def stream(self, timeout: float = TIMEOUT, /, **metadata: str) -> Stream:
        start = self._channel.unary_stream(
            SERVICE + "StreamIsActive", response_deserializer=CLASSES["IsActiveResponse"].FromString
        )
        request = self._object(metadata).SerializeToString()
        return Stream(start(request, timeout=timeout, metadata=self._headers))

    def _object(self, metadata: Mapping[str, str]) -> Any:
        entries = {"scalerAddress": self._address, **metadata}.items()
        return CLASSES["ScaledObjectRef"](
            name="worker",
            namespace="default",
            scalerMetadata=[{"key": key, "value": value} for key, value in entries],
        )
