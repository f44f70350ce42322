// Handles: assigning them, asking about what they name, and making new objects.

// The runtime finds live objects by tracing, so there are no counts to keep.
@for O in %objects
void rsSetObject($O *to, $O from) {
    *to = from;
}

void rsClearObject($O *object) {
    *object = ($O){0};
}

bool rsIsObject($O object) {
    return object.p != 0;
}
@end

static _OBJECT object_holding(const void *pointer) = object_holding;
static _OBJECT query_element(_OBJECT allocation) = query_element;

@for Q in data_type data_kind vector_size sub_element_count minification magnification wrap_s wrap_t anisotropy
static int query_$Q(_OBJECT object) = query_$Q;
@end

rs_allocation rsGetAllocation(const void *pointer) {
    return (rs_allocation){object_holding(pointer)};
}

rs_element rsAllocationGetElement(rs_allocation a) {
    return (rs_element){query_element(a.p)};
}

@api 16..

@for F:Q in BytesSize:cell_bytes VectorSize:vector_size SubElementCount:sub_element_count
uint rsElementGet$F(rs_element e) {
    return query_$Q(e.p);
}
@end

rs_data_type rsElementGetDataType(rs_element e) {
    return e.p ? query_data_type(e.p) : RS_TYPE_INVALID;
}

rs_data_kind rsElementGetDataKind(rs_element e) {
    return e.p ? query_data_kind(e.p) : RS_KIND_INVALID;
}

static _OBJECT sub_element(_OBJECT element, uint index) = SubElement;
static uint sub_element_array_size(_OBJECT element, uint index) = SubElementArraySize;
static uint sub_element_offset(_OBJECT element, uint index) = SubElementOffset;
static uint sub_element_name(_OBJECT element, uint index, char *name, uint capacity) = SubElementName;

static int has_sub_element(rs_element e, uint index) {
    return index < rsElementGetSubElementCount(e);
}

rs_element rsElementGetSubElement(rs_element e, uint index) {
    rs_element field = {0};
    if (has_sub_element(e, index))
        field.p = sub_element(e.p, index);
    return field;
}

uint rsElementGetSubElementArraySize(rs_element e, uint index) {
    return has_sub_element(e, index) ? sub_element_array_size(e.p, index) : 0;
}

uint rsElementGetSubElementOffsetBytes(rs_element e, uint index) {
    return has_sub_element(e, index) ? sub_element_offset(e.p, index) : 0;
}

// Counts the closing NUL.
uint rsElementGetSubElementNameLength(rs_element e, uint index) {
    return has_sub_element(e, index) ? sub_element_name(e.p, index, (char *)0, 0) : 0;
}

// Does not count the closing NUL.
uint rsElementGetSubElementName(rs_element e, uint index, char *name, uint capacity) {
    if (!has_sub_element(e, index) || !name || capacity == 0)
        return 0;
    sub_element_name(e.p, index, name, capacity);
    return min(rsElementGetSubElementNameLength(e, index), capacity) - 1;
}

@for F:Q in Minification:minification Magnification:magnification WrapS:wrap_s WrapT:wrap_t
rs_sampler_value rsSamplerGet$F(rs_sampler s) {
    return s.p ? query_$Q(s.p) : RS_SAMPLER_INVALID;
}
@end

float rsSamplerGetAnisotropy(rs_sampler s) {
    return from_bits(query_anisotropy(s.p));
}

@end

@api 24..

static _OBJECT create_element(int type, int kind, uint lanes) = CreateElement;
static _OBJECT create_type(_OBJECT element, uint x, uint y, uint z, int mipmaps, int faces, int yuv) = CreateType;
static _OBJECT create_allocation(_OBJECT type, int mipmap_control, uint usage) = CreateAllocation;

// What cannot exist comes back as a null handle, as on Android. The runtime checks all but the choice of function.
rs_element rsCreateElement(rs_data_type type) {
    return (rs_element){create_element(type, RS_KIND_USER, 1)};
}

rs_element rsCreateVectorElement(rs_data_type type, uint lanes) {
    return (rs_element){lanes < 2 ? NULL : create_element(type, RS_KIND_USER, lanes)};
}

// The kind gives the number of lanes.
rs_element rsCreatePixelElement(rs_data_type type, rs_data_kind kind) {
    return (rs_element){kind == RS_KIND_USER ? NULL : create_element(type, kind, 0)};
}

rs_type rsCreateType(rs_element e, uint x, uint y, uint z, bool mipmaps, bool faces, rs_yuv_format yuv) {
    return (rs_type){create_type(e.p, x, y, z, mipmaps, faces, yuv)};
}

rs_allocation rsCreateAllocation(rs_type type, uint usage) {
    return (rs_allocation){create_allocation(type.p, 0, usage)};
}

rs_allocation rsCreateAllocation(rs_type type) {
    return rsCreateAllocation(type, RS_ALLOCATION_USAGE_SCRIPT);
}

@set data_types char:SIGNED_8 short:SIGNED_16 int:SIGNED_32 long:SIGNED_64 half:FLOAT_16 float:FLOAT_32 double:FLOAT_64
@set data_types uchar:UNSIGNED_8 ushort:UNSIGNED_16 uint:UNSIGNED_32 ulong:UNSIGNED_64

@for P:C in _NONE:_AT_X _Y:_AT_X_Y _Y_Z:_AT_X_Y_Z
rs_type rsCreateType(rs_element e, uint x$P) {
    return rsCreateType(e, $C, false, false, RS_YUV_NONE);
}

@for T:D in %data_types
rs_allocation rsCreateAllocation_$T(uint x$P) {
    return rsCreateAllocation(rsCreateType(rsCreateElement(RS_TYPE_$D), $C));
}

@for N in %vectors
rs_allocation rsCreateAllocation_$T$N(uint x$P) {
    return rsCreateAllocation(rsCreateType(rsCreateVectorElement(RS_TYPE_$D, $N), $C));
}
@end
@end
@end

@end
