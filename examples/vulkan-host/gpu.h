// The least Vulkan that runs a compute shader. Nothing here is particular to rsc. Any failure ends the program.

#ifndef GPU_H
#define GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan.h>

enum { MAX_BINDINGS = 16, MAX_BUFFERS = 32, MAX_PUSH_WORDS = 32 };

// What to enable on the device.
typedef struct {
    VkPhysicalDeviceFeatures core;
    VkBool32 float_controls;
} Features;

// A buffer that the host sees at `bytes`.
typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint8_t *bytes;
} Buffer;

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool commands;
    VkShaderModule module;
    Buffer buffers[MAX_BUFFERS];
    uint32_t buffer_count;
} Gpu;

typedef struct {
    const char *entry_point;
    const uint32_t *groups;
    uint32_t push[MAX_PUSH_WORDS], push_count;
    Buffer buffers[MAX_BINDINGS];
    bool is_uniform[MAX_BINDINGS];
    uint32_t binding_count;
} Dispatch;

_Noreturn void fail(const char *problem, const char *subject);

static inline void require(bool condition, const char *problem, const char *subject) {
    if (!condition) {
        fail(problem, subject);
    }
}

// Opens the first device, and loads a SPIR-V module of `size` bytes.
Gpu gpu_open(Features features, const uint32_t *module, size_t size);

// A buffer of zeros, which lives until `gpu_close`.
Buffer gpu_buffer(Gpu *gpu, size_t size);

// Dispatches an entry point, and waits until the host and later dispatches see what it wrote.
void gpu_run(const Gpu *gpu, const Dispatch *dispatch);

void gpu_close(Gpu *gpu);

#endif
