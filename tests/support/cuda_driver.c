/* A stand-in for libcuda.so.1 with three GPUs, after the driver API's documentation of primary contexts.
   A kernel is a number of milliseconds, which pass on `clock_ms` when its context is synchronised. */
enum { GPUS = 3, NOT_INITIALIZED = 3, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, ILLEGAL_ADDRESS = 700 };

typedef struct { int users, queued_ms; } Context;
static Context contexts[GPUS], *stack[8];
static int depth;
int is_initialized, contexts_created, clock_ms;

int cuDeviceGetCount(int *count) { *count = GPUS; return is_initialized ? 0 : NOT_INITIALIZED; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return ordinal < GPUS ? 0 : INVALID_DEVICE; }
int cuInit(unsigned flags) { is_initialized = 1; return 0; }

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    *flags = 0;
    *active = contexts[device].users > 0;
    return is_initialized ? 0 : NOT_INITIALIZED;
}

int cuDevicePrimaryCtxRetain(Context **context, int device) {
    contexts_created += !contexts[device].users++;
    *context = &contexts[device];
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) { contexts[device].users--; return 0; }
int cuCtxPushCurrent_v2(Context *context) { stack[depth++] = context; return 0; }
int cuCtxPopCurrent_v2(Context **context) { *context = stack[--depth]; return 0; }

int cuCtxSynchronize(void) {
    if (!depth) return INVALID_CONTEXT;
    if (stack[depth - 1]->queued_ms < 0) return ILLEGAL_ADDRESS;
    clock_ms += stack[depth - 1]->queued_ms;
    stack[depth - 1]->queued_ms = 0;
    return 0;
}

int cuGetErrorName(int error, const char **name) {
    *name = error == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : 0;
    return !*name;
}

/* What CuPy has CUDA's runtime do: retain a GPU's primary context at its first use, queue a kernel, and return.
   A kernel of negative length faults. */
void launch(int device, int milliseconds) {
    Context *context = &contexts[device];
    cuInit(0);
    if (!context->users) cuDevicePrimaryCtxRetain(&context, device);
    context->queued_ms += milliseconds;
}

/* Contexts that are retained or pushed. */
int held(void) { return depth + contexts[0].users + contexts[1].users + contexts[2].users; }
