//! Cells, YUV planes, samplers, elements and atomics.

use rsc_runtime::{AllocationType, Filter, Launch, Object, Plane, RawAllocation, Sampler, Script, Wrap, YuvFormat};

use super::{allocation, check_with, contents};
use crate::support;

fn bind(script: &Script, name: &str, allocation: &RawAllocation) {
    script.set_object(name, Some(Object::Allocation(allocation.clone()))).unwrap();
}

#[test]
fn cells_are_read_by_pitch_and_by_the_accessors_size() {
    let prepare = |script: &Script| {
        bind(script, "block", &allocation(script.context(), "short", (5, 3, 2), &(0..30).collect::<Vec<i16>>()));
        bind(script, "pixels", &allocation(script.context(), "uchar3", (3, 2), &(0..24).collect::<Vec<u8>>()));
    };
    check_with(
        "rs_allocation block, pixels, unset;",
        prepare,
        0.0,
        &[
            (
                "return V(rsGetElementAt_short(block, 4), rsGetElementAt_short(block, 1, 2), rsGetElementAt_short(block, 3, one, 1), *(const short *)rsGetElementAt(block, 2, 2, one))",
                [4.0, 11.0, 23.0, 27.0],
            ),
            ("return convert_float3(rsGetElementAt_uchar3(pixels, 2, one)).xyzz", [20.0, 21.0, 22.0, 22.0]),
            (
                "return V(rsGetElementAt_uchar(pixels, 5, one), rsGetElementAt_short(block, 8 * one), 0, 0)",
                [17.0, 5.0, 0.0, 0.0],
            ),
            ("return convert_float4(rsAllocationVLoadX_short4(block, one, 2, 1))", [26.0, 27.0, 28.0, 29.0]),
            (
                "return V(rsAllocationGetDimX(block), rsAllocationGetDimZ(block), rsAllocationGetDimZ(pixels), rsIsObject(unset))",
                [5.0, 2.0, 0.0, 0.0],
            ),
            (
                "rs_element e = rsAllocationGetElement(pixels); return V(rsElementGetBytesSize(e), rsElementGetVectorSize(e), rsElementGetDataType(e), rsElementGetSubElementCount(e))",
                [4.0, 3.0, 8.0, 0.0],
            ),
            (
                "return V(rsAllocationGetDimY(rsGetAllocation(rsGetElementAt(block, 2))), rsIsObject(rsGetAllocation(&one)), 0, 0)",
                [3.0, 0.0, 0.0, 0.0],
            ),
        ],
    );
}

#[test]
fn stores_land_where_they_are_aimed_or_nowhere() {
    let source = "
        rs_allocation grid;
        void RS_KERNEL scatter(uint x) {
            int value = 7;
            switch (x) {
            case 0: rsSetElementAt_int(grid, 1, 2, 1); break;
            case 1: rsAllocationVStoreX_int3(grid, (int3){2, 3, 4}, x, 0); break;
            case 2: rsSetElementAt(grid, &value, 4, x - 1); break;
            // Each of these offsets wraps round to a cell.
            case 3: rsSetElementAt_int(grid, 99, x << 30); break;
            case 4: rsSetElementAt_int(grid, 99, 0, x << 25); break;
            case 5: rsSetElementAt_int(grid, 99, x - 13, 1); break;
            case 6: rsSetElementAt_int(grid, 99, 0, 0, (x - 5) << 31); break;
            case 7: rsSetElementAt(grid, &value, x << 30); break;
            default: rsAllocationVStoreX_int2(grid, 99, x << 27);
            }
        }";
    for context in support::engines() {
        let (script, grid) = (support::script(&context, source), allocation(&context, "int", (5, 2), &[-1; 10]));
        bind(&script, "grid", &grid);
        script.launch("scatter", &Launch::new().size(9)).unwrap();
        assert_eq!(contents::<i32>(&grid), [-1, 2, 3, 4, -1, -1, -1, 1, -1, 7]);
    }
}

#[test]
fn chroma_is_subsampled_in_every_yuv_layout() {
    let (luma, u, v): (Vec<u8>, _, _) = ((0..24).collect(), [50, 51, 52, 53, 54, 55], [90, 91, 92, 93, 94, 95]);
    let plane = |data, row_stride| Plane { data, row_stride, pixel_stride: 1 };
    let read = "#define YUV(a, x, y) V(rsGetElementAtYuv_uchar_Y(a, x, y), rsGetElementAtYuv_uchar_U(a, x, y), \
                rsGetElementAtYuv_uchar_V(a, x, y), 0)";
    let prepare = |script: &Script| {
        for (name, format) in [("nv21", YuvFormat::Nv21), ("yv12", YuvFormat::Yv12)] {
            let image =
                RawAllocation::with_type(script.context(), &AllocationType::yuv(format, 6, 4).unwrap()).unwrap();
            image.write_planes([plane(&luma[..], 6), plane(&u[..], 3), plane(&v[..], 3)]).unwrap();
            bind(script, name, &image);
        }
    };
    check_with(
        &format!("rs_allocation nv21, yv12;\n{read}"),
        prepare,
        0.0,
        &[
            ("return YUV(nv21, 5, 3)", [23.0, 55.0, 95.0, 0.0]),
            ("return YUV(nv21, 2, one)", [8.0, 51.0, 91.0, 0.0]),
            ("return YUV(yv12, 3, 2 * one)", [15.0, 54.0, 94.0, 0.0]),
        ],
    );
}

#[test]
fn samplers_filter_and_wrap() {
    let prepare = |script: &Script| {
        let pixels: [[u8; 4]; 4] = [[0, 0, 0, 255], [100, 0, 0, 255], [0, 200, 0, 255], [100, 200, 40, 55]];
        bind(script, "image", &allocation(script.context(), "uchar4", (2, 2), &pixels));
        bind(script, "ramp", &allocation(script.context(), "uchar", 4, &[10u8, 20, 30, 40]));
        let colours = [[-1f32, 2.0, 300.0, 0.5], [3.0, 4.0, 500.0, 1.5]];
        bind(script, "colours", &allocation(script.context(), "float4", 2, &colours));
        bind(script, "heights", &allocation(script.context(), "float", (3, 2), &[1f32, 2.0, 3.0, 5.0, 6.0, 7.0]));
        let halves = colours.as_flattened().iter().map(|&lane| half::f16::from_f32(lane).to_bits());
        bind(script, "halves", &allocation(script.context(), "half4", 2, &halves.collect::<Vec<_>>()));
        for (name, filter, wrap) in [
            ("clamped", Filter::Linear, Wrap::Clamp),
            ("repeated", Filter::Linear, Wrap::Repeat),
            ("mirrored", Filter::Nearest, Wrap::Mirror),
        ] {
            script.set_object(name, Some(Object::Sampler(Sampler::new(filter, wrap)))).unwrap();
        }
    };
    check_with(
        "rs_allocation image, ramp, colours, heights, halves; rs_sampler clamped, repeated, mirrored, unset;",
        prepare,
        1e-5,
        &[
            ("return rsSample(image, clamped, (float2){0.5f, 0.5f}) * 255.f", [50.0, 100.0, 10.0, 205.0]),
            ("return rsSample(image, clamped, (float2){-3.f, 0.375f}) * 255.f", [0.0, 50.0, 0.0, 255.0]),
            ("return rsSample(image, clamped, (float2){0.6f, 0.4f}, 1.f) * 255.f", [100.0, 0.0, 0.0, 255.0]),
            ("return rsSample(colours, clamped, 0.5f)", [1.0, 3.0, 400.0, 1.0]),
            ("return rsSample(halves, clamped, 0.5f)", [1.0, 3.0, 400.0, 1.0]),
            ("return rsSample(heights, clamped, (float2){1.f, 0.5f})", [5.0, 5.0, 5.0, 1.0]),
            ("return rsSample(ramp, repeated, -1.f) * 255.f", [25.0, 25.0, 25.0, 255.0]),
            (
                "return V(rsSample(ramp, mirrored, 1.3f).x, rsSample(ramp, mirrored, -0.1f).x, rsSample(ramp, mirrored, 2.3f).x, 0) * 255.f",
                [30.0, 10.0, 20.0, 0.0],
            ),
            (
                "return V(rsSamplerGetWrapT(mirrored), rsSamplerGetMagnification(clamped), rsSamplerGetAnisotropy(clamped), rsSamplerGetWrapS(unset))",
                [6.0, 1.0, 1.0, 100.0],
            ),
        ],
    );
}

#[test]
fn atomics_return_old_values_and_lose_no_update() {
    let source = "
        int counts[8]; uint extremes[2]; rs_allocation tickets;
        void RS_KERNEL update(int x) {
            int ticket = rsAtomicInc(&counts[0]);
            rsAtomicAdd((int *)rsGetElementAt(tickets, ticket), 1);
            rsAtomicDec(&counts[1]);
            rsAtomicSub(&counts[2], x);
            rsAtomicOr(&counts[3], 1 << x % 20);
            rsAtomicXor(&counts[4], x + 1);
            rsAtomicMin(&counts[5], 500 - x);
            rsAtomicMax(&extremes[0], (uint)(500 - x));
            if (rsAtomicCas(&counts[6], 0, 5) == 0)
                rsAtomicInc(&counts[7]);
        }";
    for context in support::engines() {
        let (script, tickets) = (support::script(&context, source), allocation(&context, "int", 1000, &[0; 1000]));
        bind(&script, "tickets", &tickets);
        script.launch("update", &Launch::new().size(1000)).unwrap();
        assert_eq!(script.get_as::<[i32; 8]>("counts").unwrap(), [1000, -1000, -499_500, 0xfffff, 1000, -499, 5, 1]);
        assert_eq!(script.get_as::<[u32; 2]>("extremes").unwrap(), [u32::MAX, 0]);
        assert_eq!(contents::<i32>(&tickets), [1; 1000]);
    }
}
