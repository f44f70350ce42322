// A Vulkan loader that passes calls on to REAL_LOADER, shows each device as a GPU, and has the fault that ODDITY names.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

static PFN_vkGetPhysicalDeviceProperties real_properties;
static PFN_vkGetDeviceProcAddr real_device_function;
static PFN_vkCreatePipelineCache real_create_cache;

static int is_same(const char *a, const char *b) { return a != NULL && strcmp(a, b) == 0; }

static int has_oddity(const char *name) { return is_same(getenv("ODDITY"), name); }

static VkResult refuse(void) {
    (void)fputs("the driver refuses\n", stderr);
    return VK_ERROR_INITIALIZATION_FAILED;
}

static void properties_of_a_gpu(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    real_properties(device, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

static VkResult create_cache_or_crash(VkDevice device, const VkPipelineCacheCreateInfo *info,
                                      const VkAllocationCallbacks *allocator, VkPipelineCache *cache) {
    if (info->initialDataSize == 0 && info->pInitialData != NULL) {
        abort();
    }
    return real_create_cache(device, info, allocator, cache);
}

static PFN_vkVoidFunction device_function(VkDevice device, const char *name) {
    PFN_vkVoidFunction real = real_device_function(device, name);
    if (is_same(name, "vkCreatePipelineCache")) {
        real_create_cache = (PFN_vkCreatePipelineCache)real;
        return has_oddity("cache") ? (PFN_vkVoidFunction)refuse : (PFN_vkVoidFunction)create_cache_or_crash;
    }
    return is_same(name, "vkCreateComputePipelines") && has_oddity("pipelines") ? (PFN_vkVoidFunction)refuse : real;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    void *loader = dlopen(getenv("REAL_LOADER"), RTLD_NOW);
    PFN_vkVoidFunction real = ((PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr"))(instance, name);
    if (real != NULL && is_same(name, "vkGetPhysicalDeviceProperties")) {
        real_properties = (PFN_vkGetPhysicalDeviceProperties)real;
        return (PFN_vkVoidFunction)properties_of_a_gpu;
    }
    if (real != NULL && is_same(name, "vkGetDeviceProcAddr")) {
        real_device_function = (PFN_vkGetDeviceProcAddr)real;
        return (PFN_vkVoidFunction)device_function;
    }
    return is_same(name, "vkCreateDevice") && has_oddity("device") ? (PFN_vkVoidFunction)refuse : real;
}
