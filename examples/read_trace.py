"""Prints each kernel's count and total time, using only protobuf and zstd.

    protoc -Iproto --python_out=. proto/gpuprof.proto
    PYTHONPATH=. python3 examples/read_trace.py TRACE

It takes an undamaged file, and leaves out the window rule of docs/format.md, which matters only
where Sessions overlapped.
"""

import collections
import sys

import gpuprof_pb2 as pb
import zstandard


def main(path: str) -> None:
    with open(path, "rb") as file:
        frames = pb.File.FromString(file.read()).packet
    counts: collections.Counter[bytes] = collections.Counter()
    total_ns: collections.Counter[bytes] = collections.Counter()
    windows = {}
    for frame in frames:
        packet = pb.Packet.FromString(zstandard.ZstdDecompressor().decompress(frame))
        if packet.format_major != 1:
            sys.exit(f"{path} is in format {packet.format_major}")
        if packet.HasField("window"):
            windows[packet.stream, packet.window.id] = packet.window
        names = [b"", *packet.chunk.names]
        for rows in packet.chunk.rows:
            if rows.kind != pb.KIND_KERNEL:
                continue
            durations = rows.duration_ns or [0] * len(rows.shape)
            for shape, duration in zip(rows.shape, durations, strict=True):
                name = names[packet.chunk.shapes[shape].name]
                counts[name] += 1
                total_ns[name] += max(duration, 0)
    for window in windows.values():
        for gap in window.gaps:
            if gap.sources >> pb.SOURCE_KERNELS & 1:
                print(gap.cause.decode(), file=sys.stderr)
        if not window.closed:
            print("The trace has no end.", file=sys.stderr)
    for name, ns in total_ns.most_common():
        print(counts[name], ns, name.decode(errors="backslashreplace"))


if __name__ == "__main__":
    main(sys.argv[1])
