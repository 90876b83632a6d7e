#define KERNEL(items) extern "C" __global__ __launch_bounds__(items) void
#define FUNCTION static __device__ __forceinline__
#define RARE static __device__ __noinline__
#define GLOBAL
#define SHARED __shared__
#define restrict __restrict__
#define GROUP ((idx)blockIdx.x)
#define UNKNOWN_ZERO ((int)gridDim.y - 1)
#define ITEM ((idx)threadIdx.x)
#define SHARED_BARRIER __syncthreads()
#define GLOBAL_BARRIER __syncthreads()

typedef unsigned long long word;
typedef long long i64;

FUNCTION word word_of(double a) { return __double_as_longlong(a); }
FUNCTION double double_of(word bits) { return __longlong_as_double(bits); }
FUNCTION unsigned bits_of_float(float a) { return __float_as_uint(a); }
FUNCTION float float_of(unsigned bits) { return __uint_as_float(bits); }
FUNCTION word add_atomically(word *to, word a) { return atomicAdd(to, a); }
FUNCTION void raise_atomically(word *to, word a) { atomicMax(to, a); }
