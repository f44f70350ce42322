// rsSample: filtered reads of an allocation of 8-bit, 5-6-5, half or float pixels.

@api 16..; arithmetic script

static int wrap_index(int index, int size, int mode) {
    if (mode != RS_SAMPLER_WRAP && mode != RS_SAMPLER_MIRRORED_REPEAT)
        return clamp(index, 0, size - 1);
    int period = mode == RS_SAMPLER_WRAP ? size : 2 * size;
    int place = index % period;
    place += place < 0 ? period : 0;
    return place < size ? place : period - 1 - place;
}

static int holds_floats(_OBJECT element) {
    return query_data_type(element) == RS_TYPE_FLOAT_32 || query_data_type(element) == RS_TYPE_FLOAT_16;
}

// The channels of the pixel at an offset: floats as they are, others from 0 to 255. Lanes past the last mean nothing.
static float4 texel_at(rs_allocation a, uint offset) {
    _OBJECT element = query_element(a.p);
    uint start = offset & ~3u, last_word = (query_cell_bytes(a.p) - 1) & ~3u;
    // Pixels of 1, 2 or 4 bytes never cross a word.
    uint word = load_uint(a.p, start) >> 8 * (offset & 3);
    if (holds_floats(element)) {
        uint second = load_uint(a.p, start + min(last_word, 4u));
        if (query_data_type(element) == RS_TYPE_FLOAT_16)
            return widen(from_half_bits((short4){word, word >> 16, second, second >> 16}));
        uint third = load_uint(a.p, start + min(last_word, 8u));
        return from_bits((int4){word, second, third, load_uint(a.p, start + last_word)});
    }
    if (query_data_type(element) == RS_TYPE_UNSIGNED_5_6_5) {
        uint r = word >> 11 & 31, g = word >> 5 & 63, b = word & 31;
        word = (r << 3 | r >> 2) | (g << 2 | g >> 4) << 8 | (b << 3 | b >> 2) << 16;
    }
    return convert_float4((uint4)word >> (uint4){0, 8, 16, 24} & 255u);
}

// A blend of texels as a colour, in which a full byte is 1.
static float4 as_rgba(float4 v, _OBJECT element) {
    v *= holds_floats(element) ? 1.0f : 1.0f / 255;
    if (query_data_type(element) == RS_TYPE_UNSIGNED_5_6_5)
        return extended(v.xyz, 1);
    switch (query_data_type(element) == RS_TYPE_UNSIGNED_8 || holds_floats(element) ? query_vector_size(element) : 0) {
    case 1: return query_data_kind(element) == RS_KIND_PIXEL_A ? extended(0.0f, v.x) : extended(v.xxx, 1);
    case 2: return v.xxxy;
    case 3: return extended(v.xyz, 1);
    case 4: return v;
    default: return 0.0f;
    }
}

static float4 sample_level(rs_allocation a, rs_sampler s, float2 location, uint level, int blends) {
    int width = query_dim_x(a.p), height = max(query_dim_y(a.p), 1u);
    uint bytes = query_cell_bytes(a.p), pitch = query_row_pitch(a.p), start = 0;
    for (uint passed = 0; passed < level; passed++) {
        start += (pitch * height * max(query_dim_z(a.p) >> passed, 1u) + 255) & ~255u;
        width = max(width >> 1, 1);
        height = max(height >> 1, 1);
        pitch = (width * bytes + 15) & ~15u;
    }
    int wrap_x = query_wrap_s(s.p), wrap_y = query_wrap_t(s.p);
    float2 corner, weight = fract(location * (float2){width, height} - (blends ? 0.5f : 0.0f), &corner);
    uint left = wrap_index(corner.x, width, wrap_x) * bytes, top = start + wrap_index(corner.y, height, wrap_y) * pitch;
    float4 colour = texel_at(a, top + left);
    if (blends) {
        uint right = wrap_index(corner.x + 1.0f, width, wrap_x) * bytes;
        uint bottom = start + wrap_index(corner.y + 1.0f, height, wrap_y) * pitch;
        float4 below = mix(texel_at(a, bottom + left), texel_at(a, bottom + right), weight.x);
        colour = mix(mix(colour, texel_at(a, top + right), weight.x), below, weight.y);
    }
    return colour;
}

float4 rsSample(rs_allocation a, rs_sampler s, float2 location, float lod) {
    require_object(a.p);
    require_object(s.p);
    int shrinking = query_minification(s.p), between = shrinking == RS_SAMPLER_LINEAR_MIP_LINEAR;
    // As on Android, only the mipmapping filters blend when shrinking.
    int blends = lod <= 0.0f ? query_magnification(s.p) != RS_SAMPLER_NEAREST
                             : between || shrinking == RS_SAMPLER_LINEAR_MIP_NEAREST;
    float place = lod > 0.0f && blends ? fmin(lod, (float)query_last_level(a.p)) : 0.0f;
    uint level = lod > 0.0f ? (uint)(between ? place : round(place)) : 0;
    float4 colour = sample_level(a, s, location, level, blends);
    if (lod > 0.0f && between && place > level)
        colour = mix(colour, sample_level(a, s, location, level + 1, 1), place - level);
    return as_rgba(colour, query_element(a.p));
}

float4 rsSample(rs_allocation a, rs_sampler s, float2 location) {
    return rsSample(a, s, location, 0.0f);
}

// The middle of the first row.
float4 rsSample(rs_allocation a, rs_sampler s, float location, float lod) {
    return rsSample(a, s, (float2){location, 0.5f / max(query_dim_y(a.p), 1u)}, lod);
}

float4 rsSample(rs_allocation a, rs_sampler s, float location) {
    return rsSample(a, s, location, 0.0f);
}

@end
