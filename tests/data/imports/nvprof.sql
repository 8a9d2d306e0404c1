-- A file in nvprof's schema, with a row or two of each kind. Process 300 has threads 7 and -2.
CREATE TABLE StringTable(_id_ INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringTable VALUES (0, '-- null --'), (1, 'saxpy'), (2, 'Tesla P100'), (3, '_Z5scalePfi'),
  (4, 'step'), (5, 'handover'), (6, 'tick'), (7, 'unfinished'), (8, 'worker'), (9, 'solver');

CREATE TABLE CUPTI_ACTIVITY_KIND_DEVICE(id, name, computeCapabilityMajor, computeCapabilityMinor,
  numMultiprocessors, maxWarpsPerMultiprocessor, maxBlocksPerMultiprocessor,
  maxRegistersPerMultiprocessor, maxSharedMemoryPerMultiprocessor);
INSERT INTO CUPTI_ACTIVITY_KIND_DEVICE VALUES (0, 2, 6, 0, 56, 64, 32, 65536, 65536);
CREATE TABLE CUPTI_ACTIVITY_KIND_CONTEXT(contextId, deviceId, nullStreamId);
INSERT INTO CUPTI_ACTIVITY_KIND_CONTEXT VALUES (1, 0, 7);
CREATE TABLE CUPTI_ACTIVITY_KIND_NAME(objectKind, objectId, name);
INSERT INTO CUPTI_ACTIVITY_KIND_NAME VALUES (1, x'2c0100000000000000000000', 1),
  (2, x'2c010000feffffff00000000', 8);

CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(cbid, start, end, processId, threadId, correlationId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
  (20, 1100, 1200, 300, 7, 2, 2),    -- cudaMalloc, which fails
  (31, 1300, 1900, 300, 7, 3, 0),    -- cudaMemcpy
  (49, 2000, 2050, 300, 7, 4, 0),    -- cudaMemset
  (211, 3100, 3200, 300, 7, 5, 0),   -- cudaLaunchKernel
  (13, 3300, 3400, 300, -2, 6, 0),   -- cudaLaunch
  (165, 3500, 9000, 300, 7, 7, 0),   -- cudaDeviceSynchronize
  (160, 9100, 9200, 300, 7, 8, 0),   -- cudaMemcpyPeer
  (9999, 9600, 9700, 300, 7, 9, 0);
CREATE TABLE CUPTI_ACTIVITY_KIND_DRIVER(cbid, start, end, processId, threadId, correlationId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_DRIVER VALUES (4, 1000, 1010, 300, 7, 1, 0);  -- cuDeviceGetCount
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION(type, start, end, correlationId, contextId, streamId);
INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (4, 3510, 8990, 7, 1, -1);

CREATE TABLE CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL(registersPerThread, start, end, deviceId, contextId,
  streamId, gridX, gridY, gridZ, blockX, blockY, blockZ, correlationId, name);
INSERT INTO CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL VALUES (64, 4000, 7000, 0, 1, 7, 56, 1, 1, 256, 1, 1, 5, 3);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT * FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL WHERE 0;
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (64, 7500, 8500, 0, 1, 13, 56, 1, 1, 256, 1, 1, 6, 3);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY(copyKind, srcKind, dstKind, bytes, start, end, deviceId,
  contextId, streamId, correlationId, runtimeCorrelationId);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (1, 1, 3, 4096, 1400, 1800, 0, 1, 7, 3, 0);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY2(copyKind, srcKind, dstKind, bytes, start, end, deviceId,
  contextId, streamId, srcDeviceId, dstDeviceId, correlationId);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY2 VALUES (10, 3, 3, 100, 9300, 9400, 0, 1, 7, 0, 1, 8);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET(value, bytes, start, end, deviceId, contextId, streamId,
  correlationId, memoryKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (0, 512, 2100, 2200, 0, 1, 7, 4, 3);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMORY(memoryKind, address, bytes, start, end, deviceId, contextId);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMORY VALUES (5, 1048576, 65536, 1020, 0, 0, 1),
  (3, 2097152, 4096, 1030, 9500, 0, 1);

CREATE TABLE CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER(counterKind, value, start, end, address, srcId,
  dstId, streamId, processId, flags);
INSERT INTO CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER VALUES
  (4, 3, 4100, 4900, 1048576, 0, 0, 0, 300, 1),        -- three groups of GPU faults
  (1, 65536, 4200, 4800, 1048576, 0, 0, 0, 300, 2),    -- to the device
  (3, 4199000, 9010, 0, 1048576, 0, 0, 0, 300, 1),     -- a CPU fault, and its instruction
  (2, 4096, 9020, 9080, 1048576, 0, 0, 0, 300, 2),     -- to the host
  (5, 4096, 9085, 0, 1048576, 1, 0, 0, 300, 1),        -- thrashing
  (6, 0, 9086, 9090, 1048576, 0, 0, 0, 300, 0),        -- throttling
  (7, 4096, 9095, 0, 1048576, 0, 0, 0, 300, 2),        -- a remote map
  (8, 8192, 9410, 9450, 1048576, 0, 1, 0, 300, 1);     -- between devices

CREATE TABLE CUPTI_ACTIVITY_KIND_MARKER(flags, timestamp, id, objectKind, objectId, name, domain);
INSERT INTO CUPTI_ACTIVITY_KIND_MARKER VALUES
  (4, 2600, 2, 2, x'2c010000feffffff00000000', 0, 0),  -- an end on another thread, ahead of its start
  (2, 2500, 2, 2, x'2c0100000700000000000000', 5, 9),
  (2, 3000, 1, 2, x'2c0100000700000000000000', 4, 0),
  (4, 9005, 1, 2, x'2c0100000700000000000000', 0, 0),
  (1, 9006, 3, 2, x'2c0100000700000000000000', 6, 0),
  (2, 9550, 4, 2, x'2c0100000700000000000000', 7, 0);
