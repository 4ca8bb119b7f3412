/* A CUDA driver that runs nothing. It checks each cubin and records launches, which carries Triton all the way. */
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#define API __declspec(dllexport) int
#else
#include <unistd.h>
#define API int
#define Sleep(milliseconds) sleep((milliseconds) / 1000)
#define SetLastError(code)
#endif

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_IMAGE = 200, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };
static int launches, poisoned, started;

static int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

API stand_in_launches(void) { return launches; }
/* As after a wild store: the launch succeeded, and later calls fail. */
API stand_in_poison(void) { return poisoned = ILLEGAL_ADDRESS; }

/* The last launch: its grid, and each parameter with as many bytes as the cubin declares. */
enum { MOST_PARAMETERS = 256, LARGEST_PARAMETER = 128 };
typedef struct { int count, sizes[MOST_PARAMETERS]; } Function;
static unsigned grid[3];
static Function launched;
static unsigned char parameters[MOST_PARAMETERS][LARGEST_PARAMETER];

API stand_in_grid(int axis) { return grid[axis]; }
API stand_in_parameter_count(void) { return launched.count; }
API stand_in_parameter(int index, void *bytes) {
  memcpy(bytes, parameters[index], launched.sizes[index]);
  return launched.sizes[index];
}

API cuLaunchKernel(const Function *function, unsigned x, unsigned y, unsigned z, unsigned threads_x, unsigned threads_y,
                   unsigned threads_z, unsigned shared_memory, void *stream, void **values, void **extra) {
  int i;
  launches++;
  launched = *function;
  grid[0] = x, grid[1] = y, grid[2] = z;
  for (i = 0; i < launched.count; i++) memcpy(parameters[i], values[i], launched.sizes[i]);
  return 0;
}

API cuLaunchKernelEx(const unsigned *config, const Function *function, void **values, void **extra) {
  return cuLaunchKernel(function, config[0], config[1], config[2], 0, 0, 0, 0, 0, values, extra);
}

/* The header of the section that is called `prefix` and `name`. */
static const unsigned char *section(const unsigned char *elf, const char *prefix, const char *name) {
  const unsigned char *table = elf + *(long long *)(elf + 0x28);
  const char *names = (const char *)elf + *(long long *)(table + 64 * *(short *)(elf + 0x3e) + 0x18);
  int i;
  for (i = 0; i < *(short *)(elf + 0x3c); i++) {
    const char *title = names + *(int *)(table + 64 * i);
    if (!strncmp(title, prefix, strlen(prefix)) && !strcmp(title + strlen(prefix), name)) return table + 64 * i;
  }
  return 0;
}

/* A kernel's attributes each have a format, a kind and two bytes, which in one format are the length of what follows. */
static void read_parameter_sizes(Function *function, const unsigned char *at, long long length) {
  enum { WITH_LENGTH = 4, PARAMETER = 0x17 };
  const unsigned char *end = at + length;
  for (; at < end; at += 4 + (at[0] == WITH_LENGTH ? *(unsigned short *)(at + 2) : 0)) {
    if (at[0] == WITH_LENGTH && at[1] == PARAMETER) {
      function->sizes[*(unsigned short *)(at + 8)] = *(unsigned *)(at + 12) >> 18;
      function->count++;
    }
  }
}

API cuModuleLoadData(const void **module, const unsigned char *elf) {
  if (poisoned) return poisoned;
  if (memcmp(elf, "\177ELF", 4)) return INVALID_IMAGE;
  *module = elf;
  return 0;
}

/* The cubin must hold a section for the kernel's code. */
API cuModuleGetFunction(Function **function, const unsigned char *elf, const char *name) {
  const unsigned char *attributes = section(elf, ".nv.info.", name);
  if (!attributes || !section(elf, ".text.", name)) return NOT_FOUND;
  *function = calloc(1, sizeof(Function));
  read_parameter_sizes(*function, elf + *(long long *)(attributes + 0x18), *(long long *)(attributes + 0x20));
  return 0;
}

API cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { WARP_SIZE = 10, MAJOR = 75, MINOR = 76 };
  int gpu = setting("RIG_GPU", 90), shared_memory = setting("RIG_SHARED_MEMORY", 232448);
  *value = attribute == WARP_SIZE ? 32 : attribute == MAJOR ? gpu / 10 : attribute == MINOR ? gpu % 10 : shared_memory;
  return 0;
}

API cuGetErrorString(int code, const char **text) {
  *text = code == ILLEGAL_ADDRESS ? "an illegal memory access was encountered" : "device kernel image is invalid";
  return 0;
}

/* The launchers of Triton 3.4 to 3.6 read a stale Windows error after this call. */
API cuPointerGetAttribute(long long *value, int attribute, long long pointer) {
  enum { OFF_THE_GPU = 0x20000 };
  SetLastError(0);
  *value = pointer;
  return pointer == OFF_THE_GPU ? INVALID_VALUE : 0;
}

API cuFuncGetAttribute(int *value, int attribute, void *function) { *value = attribute == 0 ? 1024 : 0; return 0; }
API cuDriverGetVersion(int *version) { *version = 13000; return 0; }
API cuDeviceGetCount(int *count) { *count = 1; return setting("RIG_SLOW_START", 0) && !started ? NOT_INITIALIZED : 0; }
API cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
API cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Stand-in"); return 0; }
API cuCtxGetDevice(int *device) { *device = 0; return 0; }
API cuCtxGetCurrent(void **context) { *context = &launches; return 0; }
API cuDevicePrimaryCtxRetain(void **context, int device) { *context = &launches; return 0; }
API cuInit(void) {
  Sleep(setting("RIG_SLOW_START", 0) * 1000);
  started = 1;
  return 0;
}
API cuCtxSetCurrent(void) { return 0; }
API cuCtxGetLimit(void) { return 0; }
API cuCtxSetLimit(void) { return 0; }
API cuFuncSetAttribute(void) { return 0; }
API cuFuncSetCacheConfig(void) { return 0; }
API cuModuleUnload(void) { return 0; }
API cuOccupancyMaxActiveClusters(void) { return 0; }
API cuTensorMapEncodeTiled(void) { return 0; }
API cuTensorMapEncodeIm2col(void) { return 0; }
API cuStreamIsCapturing(void *stream, int *status) { *status = 0; return 0; }
