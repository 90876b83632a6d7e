/* The system's OpenCL, except that no device promises to divide correctly in f32. It is linked to the real loader, which
 * provides every other function. */
#include <dlfcn.h>
#include <stddef.h>

enum { SINGLE_FP_CONFIG = 0x101b, CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7 };

int clGetDeviceInfo(void *device, unsigned question, size_t room, unsigned long long *answer, size_t *size) {
    __typeof__(clGetDeviceInfo) *const real = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clGetDeviceInfo");
    const int status = real(device, question, room, answer, size);
    if (question == SINGLE_FP_CONFIG && answer) *answer &= ~CORRECTLY_ROUNDED_DIVIDE_SQRT;
    return status;
}
