/* A CUDA driver that describes the GPUs in MOCK_GPUS, and computes nothing. Each GPU is a letter: `c` for computing,
 * `d` for the same with a display, `g` for a tiny graphics card, and `b` for one that is too busy to open. Kernels on
 * a GPU with a display time out. */
#include <stdlib.h>
#include <string.h>

static int opened;
static char kind(int gpu) { return getenv("MOCK_GPUS")[gpu]; }

int cuDriverGetVersion(int *version) { *version = atoi(getenv("MOCK_CUDA_VERSION")); return 0; }
int cuDeviceGetCount(int *count) { *count = strlen(getenv("MOCK_GPUS")); return 0; }
int cuDeviceGet(int *gpu, int number) { *gpu = number; return 0; }
int cuDeviceGetName(char *name, int room, int gpu) { strcpy(name, "Mock"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int gpu) { *bytes = 1 << 30; return 0; }
int cuMemGetInfo_v2(size_t *available, size_t *total) { *available = *total = 1 << 30; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int gpu) { opened = gpu; return kind(gpu) == 'b' ? 46 : 0; }
int cuMemAlloc_v2(size_t *address, size_t bytes) { *address = 256; return 0; }
int cuMemHostAlloc(void **start, size_t bytes, unsigned flags) { *start = calloc(bytes, 1); return 0; }
int cuMemcpyDtoHAsync_v2(void *to, size_t from, size_t bytes, void *stream) { memset(to, 0, bytes); return 0; }
int cuGetErrorString(int error, const char **text) { *text = "mock error"; return 0; }
int cuLaunchKernel(void) { return kind(opened) == 'd' ? 702 : 0; }
int cuGraphLaunch(void) { return cuLaunchKernel(); }
/* A host program may share the context. */
int cuCtxSynchronize(void) { abort(); }

int cuDeviceGetAttribute(int *value, int attribute, int gpu) {
    enum { ITEMS = 1, SHARED = 8, KILOHERTZ = 13, WORKERS = 16, TIMEOUT = 17, CACHE = 38, MAJOR = 75, RATIO = 87 };
    const int is_tiny = kind(gpu) == 'g';
    const int values[200] = {
        [ITEMS] = 1024, [SHARED] = 48 << 10, [KILOHERTZ] = 500000, [WORKERS] = is_tiny ? 1 : 100,
        [TIMEOUT] = kind(gpu) == 'd', [CACHE] = 4 << 20, [MAJOR] = 8, [RATIO] = is_tiny ? 64 : 2,
    };
    *value = values[attribute];
    return 0;
}

#define IDLE(name) int cu##name(void) { return 0; }
IDLE(CtxPopCurrent_v2) IDLE(CtxPushCurrent_v2) IDLE(DeviceGetUuid_v2) IDLE(DevicePrimaryCtxRelease_v2) IDLE(EventCreate)
IDLE(EventDestroy_v2) IDLE(EventElapsedTime) IDLE(EventRecord) IDLE(EventSynchronize) IDLE(GraphAddKernelNode)
IDLE(GraphCreate) IDLE(GraphDestroy) IDLE(GraphExecDestroy) IDLE(GraphInstantiateWithFlags) IDLE(GraphUpload) IDLE(Init)
IDLE(MemFreeHost) IDLE(MemFree_v2) IDLE(Memcpy2DAsync_v2) IDLE(MemcpyAsync) IDLE(MemcpyHtoDAsync_v2) IDLE(MemsetD8Async)
IDLE(ModuleGetFunction) IDLE(ModuleLoadData) IDLE(ModuleUnload) IDLE(StreamCreate) IDLE(StreamDestroy_v2)
IDLE(StreamSynchronize)
