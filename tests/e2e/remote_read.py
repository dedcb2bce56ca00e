"""Just enough protobuf to decode a remote read, written without freshet's own definitions."""

import struct

import snappy

from lab.reads import SAMPLES, ask


def take_varint(data):
    length = next(index for index, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * index for index, byte in enumerate(data[:length])), data[length:]


def fields(message, wanted):
    """The values of one field."""
    values = []
    while message:
        key, message = take_varint(message)
        value, message = (8, message) if key & 7 == 1 else take_varint(message)
        if key & 7:
            value, message = message[:value], message[value:]
        if key >> 3 == wanted:
            values.append(value)
    return values


def labels_of(series):
    return {fields(each, 1)[0].decode(): fields(each, 2)[0].decode() for each in fields(series, 1)}


def samples_of(series):
    """Pairs of seconds and value."""
    return [
        (fields(each, 2)[0] / 1000, struct.unpack("<d", (fields(each, 1) or [bytes(8)])[0])[0])
        for each in fields(series, 2)
    ]


def chunks_of(series):
    """First time, last time, encoding and bits. Encoders pad with more or fewer zero bytes."""
    return [
        (*(fields(each, number) for number in (1, 2, 3)), fields(each, 4)[0].rstrip(b"\0"))
        for each in fields(series, 2)
    ]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def read(server, name, start, end, response_type):
    """The series of a metric: TimeSeries or ChunkedSeries messages."""
    reply = ask(server, name, start, end, response_type)
    if response_type == SAMPLES:
        (result,) = fields(snappy.uncompress(reply.body), 1)
        return fields(result, 1)
    assert reply.headers["Content-Type"].endswith("proto=prometheus.ChunkedReadResponse")
    series, rest = [], reply.body
    while rest:
        length, rest = take_varint(rest)
        checksum, message, rest = rest[:4], rest[4:4 + length], rest[4 + length:]
        assert int.from_bytes(checksum, "big") == crc32c(message)
        series += fields(message, 1)
    return series
