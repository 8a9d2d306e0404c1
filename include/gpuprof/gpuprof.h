// gpuprof records what a CUDA program does, and turns the recording into tables and verdicts.
//
//   gpuprof::Start();
//   {
//     gpuprof::Range step("step");
//     forward<<<grid, block>>>(x);
//   }
//   std::cout << gpuprof::Summary(gpuprof::Stop());
//
// This header includes the whole C++ API but for the adapters catch2.h and gtest.h. Names in
// gpuprof::internal serve the headers and are not part of the API.
#pragma once

#include <gpuprof/baseline.h>
#include <gpuprof/counters.h>
#include <gpuprof/coverage.h>
#include <gpuprof/diff.h>
#include <gpuprof/doctor.h>
#include <gpuprof/expect.h>
#include <gpuprof/experimental.h>
#include <gpuprof/filter.h>
#include <gpuprof/options.h>
#include <gpuprof/range.h>
#include <gpuprof/records.h>
#include <gpuprof/session.h>
#include <gpuprof/status.h>
#include <gpuprof/summary.h>
#include <gpuprof/table.h>
#include <gpuprof/timing.h>
#include <gpuprof/trace.h>
#include <gpuprof/verdict.h>
#include <gpuprof/version.h>
