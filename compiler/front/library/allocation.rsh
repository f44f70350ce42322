// Reading and writing the cells of allocations.
//
// Offsets are plain 32-bit arithmetic, as on Android, so an x past the end of a row reaches the next one. The engines
// keep every access inside its allocation; the range checks here stay only in a checked run.

// The `p` of a handle. Of an allocation, it also points to the cells.
#define _OBJECT const long *

static void require_object(_OBJECT object) = check_null;
static void require_in_range(int condition) = check_range;
static void *pointer_into(_OBJECT object, uint offset) = pointer_into;

@for Q in dim_x dim_y dim_z row_pitch slice_pitch cell_bytes u_offset v_offset chroma_pitch chroma_step
static uint query_$Q(_OBJECT object) = query_$Q;
@end
static uint query_last_level(_OBJECT object) = query_last_level;
static uint query_has_faces(_OBJECT object) = query_has_faces;

// The offset of an access of `bytes` bytes, where each step in x is `stride` bytes.
static uint offset_of(_OBJECT object, uint stride, uint bytes, uint x, uint y, uint z) {
    require_object(object);
    uint row_bytes = query_dim_x(object) * query_cell_bytes(object);
    require_in_range((bytes <= row_bytes) & (x <= (row_bytes - bytes) / stride) & (y < max(query_dim_y(object), 1u)) &
                     (z < max(query_dim_z(object), 1u)));
    return x * stride + y * query_row_pitch(object) + z * query_slice_pitch(object);
}

// Whether a store's offset cannot have wrapped round, and so landed on a cell that the script never named. Each
// coordinate is compared with a uniform bound, so that one test can serve several neighbouring cells.
static int offset_fits(_OBJECT object, uint stride, uint x, uint y, uint z) {
    uint rows = max(query_dim_y(object), 1u), slices = max(query_dim_z(object), 1u);
    uint last_row = (rows - 1) * query_row_pitch(object) + (slices - 1) * query_slice_pitch(object);
    return (y < rows) & (z < slices) & (x <= ~last_row / stride);
}

@for T in %numbers; N in %widths
static $T$N load_$T$N(_OBJECT object, uint offset) = load;
static void store_$T$N(_OBJECT object, uint offset, $T$N value) = store;

// A cell of three lanes is written whole, spare lane included, which saves merging with what was there.
static void store_cell_$T$N(_OBJECT object, uint offset, $T$N value) = store_padded;
@end

// $P declares the coordinates after x, and $C passes all three.
#define _NONE
#define _Y , uint y
#define _Y_Z , uint y, uint z
#define _AT_X x, 0, 0
#define _AT_X_Y x, y, 0
#define _AT_X_Y_Z x, y, z
@for P:C in _NONE:_AT_X _Y:_AT_X_Y _Y_Z:_AT_X_Y_Z

const void *rsGetElementAt(rs_allocation a, uint x$P) {
    uint size = query_cell_bytes(a.p);
    return pointer_into(a.p, offset_of(a.p, size, size, $C));
}

@for T in %integers float double half@23; N in %widths
$T$N rsGetElementAt_$T$N(rs_allocation a, uint x$P) {
    return load_$T$N(a.p, offset_of(a.p, sizeof($T$N), sizeof($T$N), $C));
}

@api 18..
void rsSetElementAt_$T$N(rs_allocation a, $T$N value, uint x$P) {
    uint offset = offset_of(a.p, sizeof value, sizeof value, $C);
    if (offset_fits(a.p, sizeof value, $C))
        store_cell_$T$N(a.p, offset, value);
}
@end
@end

// These move consecutive scalars, from the cell at x on.
@for T in %integers float double; N in %vectors; api 22..
$T$N rsAllocationVLoadX_$T$N(rs_allocation a, uint x$P) {
    return load_$T$N(a.p, offset_of(a.p, query_cell_bytes(a.p), $N * sizeof($T), $C));
}

void rsAllocationVStoreX_$T$N(rs_allocation a, $T$N value, uint x$P) {
    uint stride = query_cell_bytes(a.p), offset = offset_of(a.p, stride, $N * sizeof($T), $C);
    if (offset_fits(a.p, stride, $C))
        store_$T$N(a.p, offset, value);
}
@end

@end

@api 18..
void rsSetElementAt(rs_allocation a, void *value, uint x, uint y) {
    uint size = query_cell_bytes(a.p), offset = offset_of(a.p, size, size, x, y, 0);
    if (!offset_fits(a.p, size, x, y, 0))
        return;
    if (size % 4 == 0) {
        // The same offset, in a form that shows both its alignment and how it moves with x and y.
        offset = x * (size & ~3u) + y * query_row_pitch(a.p);
        for (uint i = 0; i < size / 4; i++)
            store_uint(a.p, offset + 4 * i, ((const uint *)value)[i]);
    } else {
        for (uint i = 0; i < size; i++)
            store_uchar(a.p, offset + i, ((const uchar *)value)[i]);
    }
}

void rsSetElementAt(rs_allocation a, void *value, uint x) {
    rsSetElementAt(a, value, x, 0);
}

uchar rsGetElementAtYuv_uchar_Y(rs_allocation a, uint x, uint y) {
    return load_uchar(a.p, offset_of(a.p, 1, 1, x, y, 0));
}

// The coordinates are those of the Y plane, which has twice the resolution.
@for P:Q in U:u_offset V:v_offset
uchar rsGetElementAtYuv_uchar_$P(rs_allocation a, uint x, uint y) {
    require_object(a.p);
    require_in_range((x < query_dim_x(a.p)) & (y < max(query_dim_y(a.p), 1u)));
    return load_uchar(a.p, query_$Q(a.p) + (x >> 1) * query_chroma_step(a.p) + (y >> 1) * query_chroma_pitch(a.p));
}
@end
@end

@for A:Q in X:dim_x Y:dim_y Z:dim_z
uint rsAllocationGetDim$A(rs_allocation a) {
    require_object(a.p);
    return query_$Q(a.p);
}
@end

@for A:Q in Faces:has_faces LOD:last_level
uint rsAllocationGetDim$A(rs_allocation a) {
    require_object(a.p);
    return query_$Q(a.p) > 0;
}
@end

// These pass buffers to and from an Android Surface. With none attached they change nothing, on Android too.
@for D in Send Receive; api 16..
void rsAllocationIo$D(rs_allocation a) {
    require_object(a.p);
}
@end

@api 14..

static void copy_range(_OBJECT to, uint to_x, uint to_y, uint to_level, uint to_face, uint width, uint height,
                       _OBJECT from, uint from_x, uint from_y, uint from_level, uint from_face) = CopyRange;

void rsAllocationCopy1DRange(rs_allocation to, uint to_x, uint to_level, uint count, rs_allocation from, uint from_x,
                             uint from_level) {
    copy_range(to.p, to_x, 0, to_level, 0, count, 1, from.p, from_x, 0, from_level, 0);
}

void rsAllocationCopy2DRange(rs_allocation to, uint to_x, uint to_y, uint to_level, rs_allocation_cubemap_face to_face,
                             uint width, uint height, rs_allocation from, uint from_x, uint from_y, uint from_level,
                             rs_allocation_cubemap_face from_face) {
    copy_range(to.p, to_x, to_y, to_level, to_face, width, height, from.p, from_x, from_y, from_level, from_face);
}

@end
