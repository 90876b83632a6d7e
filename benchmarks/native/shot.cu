// An eighth-order acoustic wave on 2048^2, f32, 1000 steps, with a source and a line of receivers.
#include "common.h"
constexpr int N = 2048, S = 1000, RECEIVERS = 256, FIRST = (N - RECEIVERS) / 8;
constexpr int PITCH = N / 4 + 8, ORIGIN = 4 * PITCH + 8, FIELD = (N + 9) * PITCH;  // in float4, with a border of zeros

__global__ void start(float* C, float* sponge) {
  int i = blockIdx.y, j = blockIdx.x * 256 + threadIdx.x;
  float c = .4f * float(1 + .25 * (i + .5) / N + .02 * sin(3 * TAU * (j + .5) / N));
  C[4 * (ORIGIN + i * PITCH) + j] = c * c;
  double depth = max(0, N / 16 - min(j, N - 1 - j)) / (N / 16.);
  if (!i) sponge[j] = exp(-4 / (N / 16.) * depth * depth);
}
DEV float4 curvature(const float4* column, float4 l, float4 r) {
  float4 c = column[4];
  return float(-205. / 36) * c
       + 1.6f * (column[3] + column[5] + float4{l.w, c.x, c.y, c.z} + float4{c.y, c.z, c.w, r.x})
       + -.2f * (column[2] + column[6] + float4{l.z, l.w, c.x, c.y} + float4{c.z, c.w, r.x, r.y})
       + float(8. / 315) * (column[1] + column[7] + float4{l.y, l.z, l.w, c.x} + float4{c.w, r.x, r.y, r.z})
       + float(-1. / 560) * (column[0] + column[8] + l + r);
}
// A thread updates R x 4 cells. `flip` reverses the order of the blocks, so a step begins with what the last one left in L2.
template <int R> __global__ void __launch_bounds__(128)
forward(const float4* __restrict__ u, float4* __restrict__ other, const float4* __restrict__ C, const float* __restrict__ sponge,
        float source, float4* __restrict__ trace, bool flip) {
  int x = blockIdx.x * 32 + threadIdx.x, i = ((flip ? gridDim.y - 1 - blockIdx.y : blockIdx.y) * 4 + threadIdx.y) * R;
  int p = ORIGIN + i * PITCH + x;
  float4 column[R + 8], old[R], c[R], across = ((const float4*)sponge)[x];
  UNROLL for (int r = 0; r < R + 8; r++) column[r] = u[p + (r - 4) * PITCH];
  UNROLL for (int r = 0; r < R; r++) old[r] = other[p + r * PITCH], c[r] = C[p + r * PITCH];
  UNROLL for (int r = 0; r < R; r++, i++, p += PITCH) {
    float4 L = curvature(column + r, u[p - 1], u[p + 1]), v = 2 * column[r + 4] - sponge[i] * (across * old[r]) + c[r] * L;
    if (i == N / 8 && x == N / 8) v.x += source;
    other[p] = v = sponge[i] * (across * v);
    if (i == N / 4 && unsigned(x - FIRST) < RECEIVERS / 4) trace[x - FIRST] = v;
  }
}

int main() {
  Report report{"shot", 1e-4};
  float4 *u = alloc<float4>(2 * FIELD), *C = alloc<float4>(FIELD), *trace = alloc<float4>(S * RECEIVERS / 4);
  float* sponge = alloc<float>(N);
  start<<<dim3(N / 256, N), 256, 0, Q>>>((float*)C, sponge);
  auto form = [&](auto kernel, int rows, bool alternate) {
    double t = timed([&] { zero(u, 2 * FIELD); }, [&] {
      for (int n = 0; n < S; n++) {
        double a = pow(PI * (n * .4 / 16 - 1.2), 2);
        kernel<<<dim3(N / 128, N / 4 / rows), dim3(32, 4), 0, Q>>>(u + (n & 1) * FIELD, u + (~n & 1) * FIELD, C, sponge,
            (1 - 2 * a) * exp(-a), trace + n * RECEIVERS / 4, alternate && n & 1);
      }
    });
    report.add(text("rows%d%s", rows, alternate ? "_flip" : ""), t,
               {{"traces_rms", sqrt(total((float*)trace, S * RECEIVERS, 2) / (S * RECEIVERS)), 0.013246074367719438},
                {"u_rms", sqrt(total((float*)u, 4 * FIELD, 2)) / N, 0.00436917749056881}});
  };
  for (bool alternate : {false, true}) form(forward<1>, 1, alternate), form(forward<2>, 2, alternate), form(forward<4>, 4, alternate);
  return report.finish();
}
