// Launching a script's `root`, and what a kernel can ask about its launch.
// The forms of rsForEach that name a kernel are part of the language, and the type checker has them.

static void launch_script(_OBJECT script, _OBJECT in, _OBJECT out, const void *data, uint bytes,
                          const rs_script_call_t *options) = LaunchScript;

@api 9..13
void rsForEach(rs_script script, rs_allocation in, rs_allocation out, const void *data) {
    launch_script(script.p, in.p, out.p, data, 0, NULL);
}

void rsForEach(rs_script script, rs_allocation in, rs_allocation out, const void *data,
               const rs_script_call_t *options) {
    launch_script(script.p, in.p, out.p, data, 0, options);
}
@end

@api 14..20
void rsForEach(rs_script script, rs_allocation in, rs_allocation out, const void *data, size_t bytes) {
    launch_script(script.p, in.p, out.p, data, bytes, NULL);
}

void rsForEach(rs_script script, rs_allocation in, rs_allocation out, const void *data, size_t bytes,
               const rs_script_call_t *options) {
    launch_script(script.p, in.p, out.p, data, bytes, options);
}
@end

@api 14..23
void rsForEach(rs_script script, rs_allocation in, rs_allocation out) {
    launch_script(script.p, in.p, out.p, NULL, 0, NULL);
}
@end

@api 23..

uint rsGetDimX(rs_kernel_context context) = launch_x;
uint rsGetDimY(rs_kernel_context context) = launch_y;
uint rsGetDimZ(rs_kernel_context context) = launch_z;

// No allocation has array dimensions, and a launch covers one level of one face.
@for F in Array0 Array1 Array2 Array3 DimArray0 DimArray1 DimArray2 DimArray3 Lod DimLod
uint rsGet$F(rs_kernel_context context) {
    return 0;
}
@end

bool rsGetDimHasFaces(rs_kernel_context context) {
    return false;
}

rs_allocation_cubemap_face rsGetFace(rs_kernel_context context) {
    return RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_X;
}

@end
