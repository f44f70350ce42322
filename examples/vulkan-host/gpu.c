#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) require((call) >= VK_SUCCESS, "Vulkan failed in", #call)

enum { MAX_FAMILIES = 16 };

_Noreturn void fail(const char *problem, const char *subject) {
    (void)fprintf(stderr, "error: %s %s\n", problem, subject);
    exit(EXIT_FAILURE);
}

static uint32_t compute_family(VkPhysicalDevice physical) {
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t family = 0; family < count; family++) {
        if (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            return family;
        }
    }
    fail("the device has no", "compute queue");
}

Gpu gpu_open(Features features, const uint32_t *module, size_t size) {
    Gpu gpu = {0};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&instance, NULL, &gpu.instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical));
    require(count == 1, "there is no", "Vulkan device");

    const uint32_t family = compute_family(gpu.physical);
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = family,
        .queueCount = 1,
        .pQueuePriorities = &(float){1},
    };
    VkDeviceCreateInfo device = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = features.float_controls ? 1 : 0,
        .ppEnabledExtensionNames = (const char *[]){VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME},
        .pEnabledFeatures = &features.core,
    };
    CHECK(vkCreateDevice(gpu.physical, &device, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, family, 0, &gpu.queue);

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    CHECK(vkCreateCommandPool(gpu.device, &pool, NULL, &gpu.commands));
    VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = size,
        .pCode = module,
    };
    CHECK(vkCreateShaderModule(gpu.device, &code, NULL, &gpu.module));
    return gpu;
}

static uint32_t host_memory_type(const Gpu *gpu, uint32_t allowed) {
    const VkMemoryPropertyFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    for (uint32_t type = 0; type < memory.memoryTypeCount; type++) {
        if ((allowed >> type & 1) && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
            return type;
        }
    }
    fail("the device has no", "memory that the host can see");
}

Buffer gpu_buffer(Gpu *gpu, size_t size) {
    require(gpu->buffer_count < MAX_BUFFERS, "too many", "buffers");
    Buffer buffer;
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size ? size : 1,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
    };
    CHECK(vkCreateBuffer(gpu->device, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, buffer.handle, &needs);
    VkMemoryAllocateInfo memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = host_memory_type(gpu, needs.memoryTypeBits),
    };
    CHECK(vkAllocateMemory(gpu->device, &memory, NULL, &buffer.memory));
    CHECK(vkBindBufferMemory(gpu->device, buffer.handle, buffer.memory, 0));
    void *mapped = NULL;
    CHECK(vkMapMemory(gpu->device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    buffer.bytes = memset(mapped, 0, size);
    return gpu->buffers[gpu->buffer_count++] = buffer;
}

static VkDescriptorType descriptor_type(const Dispatch *dispatch, uint32_t binding) {
    return dispatch->is_uniform[binding] ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

typedef struct {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;
} Pipeline;

static Pipeline create_pipeline(const Gpu *gpu, const Dispatch *dispatch) {
    Pipeline pipeline;
    VkDescriptorSetLayoutBinding bindings[MAX_BINDINGS];
    for (uint32_t i = 0; i < dispatch->binding_count; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){i, descriptor_type(dispatch, i), 1, VK_SHADER_STAGE_ALL, NULL};
    }
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = dispatch->binding_count,
        .pBindings = bindings,
    };
    CHECK(vkCreateDescriptorSetLayout(gpu->device, &set, NULL, &pipeline.set_layout));
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &pipeline.set_layout,
        .pushConstantRangeCount = dispatch->push_count > 0,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * dispatch->push_count},
    };
    CHECK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &pipeline.layout));
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .stage.module = gpu->module,
        .stage.pName = dispatch->entry_point,
        .layout = pipeline.layout,
    };
    CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline.handle));
    return pipeline;
}

static VkDescriptorSet bind(const Gpu *gpu, const Dispatch *dispatch, VkDescriptorPool pool, const Pipeline *pipeline) {
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = pool,
        .descriptorSetCount = 1,
        .pSetLayouts = &pipeline->set_layout,
    };
    CHECK(vkAllocateDescriptorSets(gpu->device, &info, &set));
    for (uint32_t i = 0; i < dispatch->binding_count; i++) {
        VkWriteDescriptorSet write = {
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = set,
            .dstBinding = i,
            .descriptorCount = 1,
            .descriptorType = descriptor_type(dispatch, i),
            .pBufferInfo = &(VkDescriptorBufferInfo){dispatch->buffers[i].handle, 0, VK_WHOLE_SIZE},
        };
        vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
    }
    return set;
}

static VkCommandBuffer record(const Gpu *gpu, const Dispatch *dispatch, const Pipeline *pipeline, VkDescriptorSet set) {
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = gpu->commands,
        .commandBufferCount = 1,
    };
    CHECK(vkAllocateCommandBuffers(gpu->device, &info, &commands));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CHECK(vkBeginCommandBuffer(commands, &begin));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0, 1, &set, 0, NULL);
    if (dispatch->push_count) {
        const uint32_t size = 4 * dispatch->push_count;
        vkCmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, size, dispatch->push);
    }
    vkCmdDispatch(commands, dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]);
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT,
    };
    const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    vkCmdPipelineBarrier(commands, compute, compute | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

void gpu_run(const Gpu *gpu, const Dispatch *dispatch) {
    const Pipeline pipeline = create_pipeline(gpu, dispatch);
    VkDescriptorPool pool;
    VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, MAX_BINDINGS},
    };
    VkDescriptorPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = 1,
        .poolSizeCount = 2,
        .pPoolSizes = sizes,
    };
    CHECK(vkCreateDescriptorPool(gpu->device, &info, NULL, &pool));

    VkCommandBuffer commands = record(gpu, dispatch, &pipeline, bind(gpu, dispatch, pool, &pipeline));
    VkSubmitInfo work = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(gpu->queue, 1, &work, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(gpu->queue));

    vkFreeCommandBuffers(gpu->device, gpu->commands, 1, &commands);
    vkDestroyDescriptorPool(gpu->device, pool, NULL);
    vkDestroyPipeline(gpu->device, pipeline.handle, NULL);
    vkDestroyPipelineLayout(gpu->device, pipeline.layout, NULL);
    vkDestroyDescriptorSetLayout(gpu->device, pipeline.set_layout, NULL);
}

void gpu_close(Gpu *gpu) {
    for (uint32_t i = 0; i < gpu->buffer_count; i++) {
        vkDestroyBuffer(gpu->device, gpu->buffers[i].handle, NULL);
        vkFreeMemory(gpu->device, gpu->buffers[i].memory, NULL);
    }
    vkDestroyShaderModule(gpu->device, gpu->module, NULL);
    vkDestroyCommandPool(gpu->device, gpu->commands, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}
