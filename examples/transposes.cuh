// Three ways to transpose a square matrix whose side is a multiple of 32.
#pragma once

constexpr int kTile = 32;
constexpr int kRows = 8;  // of threads in a block

// Neighbouring threads read neighbouring numbers, but write a whole row apart.
__global__ void naive(const float* in, float* out, int side) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  for (int i = 0; i < kTile; i += kRows) out[x * side + y + i] = in[(y + i) * side + x];
}

// The tile is turned in shared memory, so the writes are neighbours too. But a column of the tile
// lies in one bank, unless its rows are padded.
template <int kPadding>
__global__ void tiled(const float* in, float* out, int side) {
  __shared__ float tile[kTile][kTile + kPadding];
  int x = blockIdx.x * kTile + threadIdx.x;
  int y = blockIdx.y * kTile + threadIdx.y;
  for (int i = 0; i < kTile; i += kRows)
    tile[threadIdx.y + i][threadIdx.x] = in[(y + i) * side + x];
  __syncthreads();
  x = blockIdx.y * kTile + threadIdx.x;
  y = blockIdx.x * kTile + threadIdx.y;
  for (int i = 0; i < kTile; i += kRows)
    out[(y + i) * side + x] = tile[threadIdx.x][threadIdx.y + i];
}
