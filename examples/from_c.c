// The C API. Build it with: cc -IPREFIX/include from_c.c -LPREFIX/lib -lgpuprof -lstdc++ -lm
#include <gpuprof/c.h>
#include <stdio.h>

static float weights[1024];

static void step(void) { /* Launch CUDA work here. */
}

int main(void) {
  gpuprof_name_memory(weights, sizeof weights, "weights");
  if (gpuprof_start() != 0) fprintf(stderr, "%s\n", gpuprof_last_error());
  gpuprof_push("step");
  step();
  gpuprof_pop();
  gpuprof_stop();
  return gpuprof_save("from_c.gpuprof");
}
