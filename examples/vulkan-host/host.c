// Runs a kernel or a reduction that rsc compiled, with nothing but Vulkan and the JSON description.
// It follows docs/spirv-contract.md for two-dimensional launches with at most one input.
//
//     cc -std=c11 host.c gpu.c -lvulkan -lcjson -o host
//     rsc compile tone.rs -o tone.spv && rsc compile tone.rs --emit json -o tone.json
//     ./host tone.spv tone.json curve 640 480 in.raw out.raw gamma=2.2 image=input
//
// The raw files hold cells with no padding between rows. NAME=input makes a global name the input allocation;
// NAME=NUMBER sets an int or a float.

#include "gpu.h"

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUT_HANDLE = 0x10000000, OUTPUT_HANDLE, MAX_GROUPS = 65535, STRIDED_GROUPS = 64, REPORT_FAULT = 2 };

typedef struct {
    Buffer buffer;
    uint32_t handle, cell_size, row_pitch;
} Allocation;

typedef struct {
    uint32_t size[3]; // 0 for an axis that the launch lacks.
    Allocation input, output;
    Buffer globals, scratch, report;
    uint32_t width_log2, groups[3], groups_before;
} Launch;

static const cJSON *field(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static uint32_t number(const cJSON *object, const char *name) {
    require(cJSON_IsNumber(field(object, name)), "the description lacks", name);
    return (uint32_t)field(object, name)->valuedouble;
}

static uint32_t on_axis(const cJSON *object, const char *name, int axis) {
    return (uint32_t)cJSON_GetNumberValue(cJSON_GetArrayItem(field(object, name), axis));
}

static const char *text(const cJSON *object, const char *name) {
    const char *value = cJSON_GetStringValue(field(object, name));
    return value ? value : "";
}

static bool is(const cJSON *object, const char *name, const char *value) {
    return strcmp(text(object, name), value) == 0;
}

static const cJSON *find(const cJSON *list, const char *name) {
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (is(item, "name", name)) {
            return item;
        }
    }
    return NULL;
}

static uint32_t divide_up(uint32_t value, uint32_t divisor) { return (value + divisor - 1) / divisor; }

static uint32_t load_word(Buffer buffer, uint32_t offset) { return ((const uint32_t *)buffer.bytes)[offset / 4]; }

// The file's bytes, followed by a NUL.
static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot read", path);
    *size = (size_t)ftell(file);
    char *bytes = calloc(*size + 1, 1);
    require(bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, *size, file) == *size, "cannot read", path);
    (void)fclose(file);
    return bytes;
}

static Allocation create_allocation(Gpu *gpu, const Launch *launch, uint32_t handle, uint32_t cell_size) {
    uint32_t row_pitch = divide_up(launch->size[0] * cell_size, 16) * 16;
    return (Allocation){gpu_buffer(gpu, (size_t)row_pitch * launch->size[1]), handle, cell_size, row_pitch};
}

static void initialize_globals(Buffer block, const cJSON *list) {
    const cJSON *global;
    cJSON_ArrayForEach (global, list) {
        uint8_t *byte = block.bytes + number(global, "offset");
        for (const char *hex = text(global, "initial"); *hex; hex += 2) {
            *byte++ = (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
        }
    }
}

static void set_global(Buffer block, const cJSON *description, char *assignment) {
    char *value = strchr(assignment, '=');
    require(value != NULL, "expected NAME=VALUE, not", assignment);
    *value++ = 0;
    const cJSON *global = find(field(description, "globals"), assignment);
    require(global != NULL, "no such global:", assignment);
    const cJSON *type = field(global, "type");
    void *place = block.bytes + number(global, "offset");
    if (strcmp(value, "input") == 0 && (is(type, "name", "rs_allocation") || is(type, "kind", "pointer"))) {
        memcpy(place, (uint32_t[]){0, INPUT_HANDLE}, 8);
    } else if (is(type, "name", "float")) {
        *(float *)place = strtof(value, NULL);
    } else {
        require(is(type, "name", "int"), "cannot set a global of type", text(type, "name"));
        *(int32_t *)place = (int32_t)strtol(value, NULL, 0);
    }
}

static const Allocation *resolve(const Launch *launch, const cJSON *object) {
    if (is(object, "kind", "input")) {
        return &launch->input;
    }
    if (is(object, "kind", "output")) {
        return &launch->output;
    }
    const cJSON *slot = field(object, "slot");
    require(is(slot, "kind", "global"), "this host has no object of the kind", text(object, "kind"));
    bool is_set = load_word(launch->globals, number(slot, "offset") + 4) == INPUT_HANDLE;
    require(is_set, "give an allocation to", text(slot, "name"));
    return &launch->input;
}

static uint32_t query(const Launch *launch, const cJSON *word) {
    const Allocation *allocation = resolve(launch, field(word, "object"));
    const uint32_t size = allocation->row_pitch * launch->size[1];
    const struct {
        const char *name;
        uint32_t value;
    } facts[] = {
        {"width", launch->size[0]},
        {"height", launch->size[1]},
        {"depth", 0},
        {"cell_size", allocation->cell_size},
        {"row_pitch", allocation->row_pitch},
        {"slice_pitch", size},
        {"size", size},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        if (is(word, "query", facts[i].name)) {
            return facts[i].value;
        }
    }
    fail("this host cannot answer the query", text(word, "query"));
}

static uint32_t evaluate(const Launch *launch, const cJSON *word) {
    if (is(word, "kind", "dimension") || is(word, "kind", "end")) {
        uint32_t size = launch->size[number(word, "axis")];
        return size == 0 && is(word, "kind", "end") ? 1 : size;
    }
    if (is(word, "kind", "width_log2")) {
        return launch->width_log2;
    }
    if (is(word, "kind", "groups")) {
        return launch->groups[0];
    }
    if (is(word, "kind", "groups_before")) {
        return launch->groups_before;
    }
    if (is(word, "kind", "global")) {
        return load_word(launch->globals, number(word, "offset"));
    }
    if (is(word, "kind", "handle")) {
        return resolve(launch, field(word, "object"))->handle;
    }
    if (is(word, "kind", "query")) {
        return query(launch, word);
    }
    // One dispatch covers the whole launch with whole buffers, and any seed or tag will do.
    const char *kind = text(word, "kind");
    require(strstr("begin base seed tag", kind) != NULL, "this host does not know the word", kind);
    return 0;
}

static void evaluate_all(const Launch *launch, const cJSON *list, uint32_t *words) {
    const cJSON *word;
    cJSON_ArrayForEach (word, list) {
        *words++ = evaluate(launch, word);
    }
}

static Buffer create_constants(Gpu *gpu, const Launch *launch, const cJSON *binding) {
    const cJSON *copy;
    size_t size = (size_t)divide_up((uint32_t)cJSON_GetArraySize(field(binding, "words")), 4) * 16;
    cJSON_ArrayForEach (copy, field(binding, "copies")) {
        size += number(copy, "size");
    }

    Buffer buffer = gpu_buffer(gpu, size);
    uint8_t *place = buffer.bytes;
    cJSON_ArrayForEach (copy, field(binding, "copies")) {
        memcpy(place, launch->globals.bytes + number(copy, "offset"), number(copy, "size"));
        place += number(copy, "size");
    }
    evaluate_all(launch, field(binding, "words"), (uint32_t *)place);
    return buffer;
}

static Buffer buffer_for(Gpu *gpu, Launch *launch, const cJSON *binding) {
    if (is(binding, "kind", "object")) {
        return resolve(launch, field(binding, "object"))->buffer;
    }
    if (is(binding, "kind", "constants")) {
        return create_constants(gpu, launch, binding);
    }
    if (is(binding, "kind", "globals")) {
        return launch->globals;
    }
    if (is(binding, "kind", "scratch")) {
        return launch->scratch;
    }
    require(is(binding, "kind", "report"), "this host does not know the binding", text(binding, "kind"));
    return launch->report = gpu_buffer(gpu, number(binding, "size"));
}

static void run_entry(Gpu *gpu, Launch *launch, const cJSON *entry) {
    launch->width_log2 = number(entry, "max_width_log2");
    const uint32_t threads[2] = {1U << launch->width_log2, on_axis(entry, "workgroup_size", 0) >> launch->width_log2};
    launch->groups[0] = is(entry, "grid", "strided") ? STRIDED_GROUPS : 1;
    launch->groups[1] = launch->groups[2] = 1;
    for (int axis = 0; axis < 2 && is(entry, "grid", "tiled"); axis++) {
        launch->groups[axis] = divide_up(launch->size[axis], threads[axis] * on_axis(entry, "cells_per_thread", axis));
        require(launch->groups[axis] <= MAX_GROUPS, "too many groups for", text(entry, "entry_point"));
    }

    Dispatch dispatch = {.entry_point = text(entry, "entry_point"), .groups = launch->groups};
    dispatch.push_count = (uint32_t)cJSON_GetArraySize(field(entry, "push_constants"));
    evaluate_all(launch, field(entry, "push_constants"), dispatch.push);
    const cJSON *binding;
    cJSON_ArrayForEach (binding, field(entry, "bindings")) {
        require(dispatch.binding_count < MAX_BINDINGS, "too many bindings in", dispatch.entry_point);
        dispatch.is_uniform[dispatch.binding_count] = is(binding, "descriptor", "uniform_buffer");
        dispatch.buffers[dispatch.binding_count++] = buffer_for(gpu, launch, binding);
    }
    gpu_run(gpu, &dispatch);
    launch->groups_before += is(entry, "grid", "strided") ? STRIDED_GROUPS : 0;
    require(!launch->report.bytes || !load_word(launch->report, 4 * REPORT_FAULT), "a fault in", dispatch.entry_point);
}

static void add_features(Features *features, const cJSON *routine) {
    const cJSON *feature;
    cJSON_ArrayForEach (feature, cJSON_GetObjectItem(routine, "features")) {
        const char *name = feature->valuestring;
        bool is_float_control = strstr(name, "SignedZeroInfNanPreserve") || strstr(name, "RoundingModeRTE");
        VkBool32 *flag = strcmp(name, "robustBufferAccess") == 0 ? &features->core.robustBufferAccess
                         : strcmp(name, "shaderInt64") == 0      ? &features->core.shaderInt64
                         : strcmp(name, "shaderFloat64") == 0    ? &features->core.shaderFloat64
                         : is_float_control                      ? &features->float_controls
                                                                 : NULL;
        require(flag != NULL, "this host does not enable", name);
        *flag = VK_TRUE;
    }
}

// Capabilities are module-wide, so the device needs the features of every routine.
static Features features_of(const cJSON *description) {
    Features features = {0};
    const cJSON *routine;
    cJSON_ArrayForEach (routine, field(description, "kernels")) {
        add_features(&features, routine);
    }
    cJSON_ArrayForEach (routine, field(description, "reductions")) {
        add_features(&features, routine);
    }
    return features;
}

static void load_input(Gpu *gpu, Launch *launch, const char *path) {
    size_t size;
    char *cells = read_file(path, &size);
    const size_t row_size = size / launch->size[1];
    launch->input = create_allocation(gpu, launch, INPUT_HANDLE, (uint32_t)(row_size / launch->size[0]));
    for (size_t y = 0; y < launch->size[1]; y++) {
        memcpy(launch->input.buffer.bytes + y * launch->input.row_pitch, cells + y * row_size, row_size);
    }
    free(cells);
}

static void write_rows(const char *path, Buffer buffer, size_t rows, size_t row_size, size_t row_pitch) {
    FILE *file = fopen(path, "wb");
    require(file != NULL, "cannot write", path);
    for (size_t y = 0; y < rows; y++) {
        require(fwrite(buffer.bytes + y * row_pitch, 1, row_size, file) == row_size, "cannot write", path);
    }
    require(fclose(file) == 0, "cannot write", path);
}

int main(int argc, char **argv) {
    require(argc >= 8, "usage:", "host MODULE.spv MODULE.json NAME WIDTH HEIGHT INPUT OUTPUT [GLOBAL=VALUE]...");
    size_t module_size, json_size;
    char *module = read_file(argv[1], &module_size), *json = read_file(argv[2], &json_size);
    cJSON *description = cJSON_Parse(json);
    require(number(description, "format") == 1, "unknown format in", argv[2]);
    const cJSON *kernel = find(field(description, "kernels"), argv[3]);
    const cJSON *routine = kernel ? kernel : find(field(description, "reductions"), argv[3]);
    require(is(routine, "runs_on", "gpu"), "the module has no code for", argv[3]);
    require(cJSON_GetArraySize(field(routine, "inputs")) <= 1, "this host has only one input for", argv[3]);

    Launch launch = {.size = {(uint32_t)strtoul(argv[4], NULL, 10), (uint32_t)strtoul(argv[5], NULL, 10), 0}};
    require(launch.size[0] && launch.size[1], "no cells for", argv[3]);
    Gpu gpu = gpu_open(features_of(description), (const uint32_t *)module, module_size);
    load_input(&gpu, &launch, argv[6]);
    launch.globals = gpu_buffer(&gpu, number(description, "globals_size"));
    initialize_globals(launch.globals, field(description, "globals"));
    initialize_globals(launch.globals, field(description, "statics"));
    for (int i = 8; i < argc; i++) {
        set_global(launch.globals, description, argv[i]);
    }

    if (kernel) {
        const uint32_t cell_size = number(field(kernel, "output"), "size");
        launch.output = create_allocation(&gpu, &launch, OUTPUT_HANDLE, cell_size);
        run_entry(&gpu, &launch, kernel);
        const size_t row_size = (size_t)cell_size * launch.size[0];
        write_rows(argv[7], launch.output.buffer, launch.size[1], row_size, launch.output.row_pitch);
    } else {
        const size_t per_group = number(routine, "scratch_size_per_group");
        launch.scratch = gpu_buffer(&gpu, number(routine, "scratch_size") + per_group * STRIDED_GROUPS);
        const cJSON *stage;
        cJSON_ArrayForEach (stage, field(routine, "stages")) {
            run_entry(&gpu, &launch, stage);
        }
        write_rows(argv[7], launch.scratch, 1, number(field(routine, "result"), "size"), 0);
    }

    gpu_close(&gpu);
    cJSON_Delete(description);
    free(json);
    free(module);
    return 0;
}
