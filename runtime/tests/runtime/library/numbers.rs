//! Integer functions, conversions, colours, and the results of float functions that must be exact.

use rsc_runtime::{Launch, Script};

use super::{allocation, check, contents, untiled_program};
use crate::support;

#[test]
fn integer_functions_keep_their_width_and_sign() {
    check(
        0.0,
        &[
            (
                "return V(abs((char)(-128 * one)), abs((short)-one), abs(-5 * one) - 6, abs(-2147483647 - one))",
                [128.0, 1.0, 4294967295.0, 2147483648.0],
            ),
            (
                "return V(clz((char)one), clz((ushort)(one - 1)), clz(-one), clz(0x10000u * one))",
                [7.0, 16.0, 0.0, 15.0],
            ),
            ("return convert_float4(clz((uchar4){0, 1, 16, 255} * (uchar)one))", [8.0, 7.0, 3.0, 0.0]),
            (
                "return V(min(-one, 1), min((uint)-one, 1u), max((char)-one, (char)1), max((uchar)-one, (uchar)1))",
                [-1.0, 1.0, 1.0, 255.0],
            ),
            (
                "return convert_float4(clamp((short4){-9, -2, 3, 9} * (short)one, (short)-3, (short)4))",
                [-3.0, -2.0, 3.0, 4.0],
            ),
            (
                "return V(min(-1L << 40, (long)one), max((ulong)-one, 1UL) >> 60, clamp(5L * one, 0L, 3L), rsClamp(7 * one, 1, 5))",
                [-1099511627776.0, 15.0, 3.0, 5.0],
            ),
        ],
    );
}

#[test]
fn signs_and_ties_survive_in_both_precisions() {
    check(
        0.0,
        &[
            ("return round(V(2.5f, -2.5f, 0.49999997f, 8388609.f) * (float)one)", [3.0, -3.0, 0.0, 8388609.0]),
            (
                "int zero = one - 1; return V(ilogb((half)zero) & 3, ilogb((float)zero) & 3, ilogb((half)(9 * one)), 0)",
                [0.0, 1.0, 3.0, 0.0],
            ),
            ("return rint(V(2.5f, -3.5f, 0.5f, 1.5f) * (float)one)", [2.0, -4.0, 0.0, 2.0]),
            ("return pow(V(-2, -2, 0, 0) * (float)one, V(3, 2, 0, 2.2f) * (float)one)", [-8.0, 4.0, 1.0, 0.0]),
            (
                "return V(tanh(100.f * one), tanh(-100.f * one), cos(0.f * one), sin(M_PI_2 * one))",
                [1.0, -1.0, 1.0, 1.0],
            ),
            (
                "return V(fmod(-7.f * one, 3.f), fmod(7.f * one, -3.f), pown(-2.f * one, 5), rsFrac(-0.25f * one))",
                [-1.0, 1.0, -32.0, 0.75],
            ),
            (
                "return step(1.f, V(0.5f, 1, 2, -1) * (float)one) + 2.f * step(V(0.5f, 1, 2, -1), 1.f * one)",
                [2.0, 3.0, 1.0, 2.0],
            ),
            (
                "return ldexp(max(V(1, 5, -3, 2), 1.5f * one), 2) + mix(V(0, 0, 0, 0), V(2, 4, 6, 8), 1.5f)",
                [9.0, 26.0, 15.0, 20.0],
            ),
            (
                "half h = one; return V(nextafter(h, h + h), nextafter(-h, h), nextafter(h - h, -h) * 0x1p24f, fract(-h / (half)8192))",
                [1.0009765625, -0.99951171875, -1.0, 0.99951171875],
            ),
        ],
    );
}

/// These functions branch, so their vector overloads call the scalar one for each lane.
#[test]
fn lanes_stay_in_order() {
    check(
        1e-5,
        &[
            (
                "int4 q; float4 r = remquo(V(7, -9, 11, 13) * (float)one, V(2, 4, 5, -8), &q); return r + 10.f * convert_float4(q)",
                [39.0, -21.0, 21.0, -23.0],
            ),
            (
                "return fmod(V(7, -9, 11, 13) * (float)one, V(2, 5, 4, -8)) + 10.f * tgamma(V(2, 3, 4, 5) * (float)one)",
                [11.0, 16.0, 63.0, 245.0],
            ),
        ],
    );
}

/// The results of a function of `in.x` and `in.y`, on both engines and in both precisions, each with where it ran.
fn everywhere(body: &str, arguments: &[[f32; 2]]) -> Vec<(String, Vec<[f32; 4]>)> {
    let source = format!("float4 RS_KERNEL probe(float2 in) {{ return (float4){{{body}}}; }}");
    let on_both_engines = |relaxed| {
        let program = untiled_program(&source, relaxed);
        support::engines().map(|context| {
            let input = allocation(&context, "float2", arguments.len() as u32, arguments);
            let output = allocation(&context, "float4", arguments.len() as u32, &vec![[0f32; 4]; arguments.len()]);
            let script = Script::new(&context, &program).unwrap();
            script.launch("probe", &Launch::new().input(&input).output(&output)).unwrap();
            (format!("{}, relaxed: {relaxed}", context.device().name), contents(&output))
        })
    };
    [false, true].into_iter().flat_map(on_both_engines).collect()
}

/// Scripts truncate such results, so an error of one ULP would become an error of one.
#[test]
fn whole_powers_are_exact_wherever_a_float_holds_them() {
    let bases = (-12..=255).map(|base| base as f32).chain([0.5, 0.75, -1.5, 0.1, 0.7, 1e-20, 4095.0]);
    let pairs = bases.flat_map(|base| (-120..=120).map(move |exponent| [base, exponent as f32]));
    let exact = |&[base, exponent]: &[f32; 2]| f64::from(base).powi(exponent as i32);
    let is_held = |pair: &[f32; 2]| (exact(pair) as f32).is_normal() && f64::from(exact(pair) as f32) == exact(pair);
    let pairs: Vec<_> = pairs.filter(is_held).collect();
    let calls = "pow(in.x, in.y), pown(in.x, (int)in.y), pow(in.xx, (float2){0.3f, in.y}).y, pow(in.x, 1)";
    for (place, results) in everywhere(calls, &pairs) {
        for (pair, got) in pairs.iter().zip(results) {
            let power = exact(pair) as f32;
            assert_eq!(got, [power, power, power, pair[0]], "{pair:?} on {place}");
        }
    }
}

#[test]
fn fractional_powers_reach_the_whole_numbers_that_libm_gives() {
    let fractions = [(1, 3), (2, 3), (4, 3), (1, 4), (3, 4), (3, 2), (5, 2), (1, 5), (1, 7), (3, 8), (1, 10)];
    let pairs = fractions.into_iter().flat_map(|(above, below)| {
        let roots = (1..=60u64).filter(move |root| root.pow(below) <= 1 << 24 && root.pow(above) < 1 << 16);
        roots.map(move |root| [root.pow(below) as f32, above as f32 / below as f32])
    });
    let pairs: Vec<_> = pairs.filter(|&[x, y]| libm::powf(x, y).fract() == 0.0).collect();
    assert!(pairs.len() > 150);
    let calls =
        "pow(in.x, in.y), powr(in.x, in.y), pow(in.xx, (float2){2.2f, in.y}).y, pow(in.xx, (float2){in.y, 2}).x";
    for (place, results) in everywhere(calls, &pairs) {
        for (&[x, y], got) in pairs.iter().zip(results) {
            // The float nearest to a fifth is above it, so some true powers lie halfway to the next float.
            let whole = libm::powf(x, y);
            assert!(got.iter().all(|&got| got == whole || got == whole.next_up()), "{x}, {y}: {got:?} on {place}");
        }
    }
}

#[test]
fn whole_roots_and_powers_of_ten_are_exact() {
    let pairs: Vec<_> = (0..=255u8).map(|n| [n.into(), 10f32.powi((n % 11).into())]).collect();
    let calls = "pow(in.x * in.x, 0.5f), cbrt(in.x * in.x * in.x), log10(in.y), exp10((float)((int)in.x % 11))";
    for (place, results) in everywhere(calls, &pairs) {
        for (&[n, power], got) in pairs.iter().zip(results) {
            assert_eq!(got, [n, n, n % 11.0, power], "on {place}");
        }
    }
}

#[test]
fn angles_of_any_size_are_reduced() {
    let mut random = fastrand::Rng::with_seed(7);
    let angle = |binade: u32| f32::from_bits((125 + binade % 130) << 23 | random.u32(..) & 0x807f_ffff);
    let angles: Vec<_> = (0..1300).map(angle).chain([1e7, 100.0]).map(|angle| [angle, 0.0]).collect();
    for (place, results) in everywhere("sin(in.x), cos(in).x, native_sin(in.x), native_cos(in).x", &angles) {
        for (&[angle, _], got) in angles.iter().zip(results) {
            let (sine, cosine) = f64::from(angle).sin_cos();
            let limits = [(sine, 1e-5), (cosine, 1e-5), (sine, 5e-4), (cosine, 5e-4)];
            let is_close = |(got, (truth, limit)): (&f32, (f64, f64))| (f64::from(*got) - truth).abs() < limit;
            assert!(got.iter().zip(limits).all(is_close), "{angle} gives {got:?} on {place}");
        }
    }
}

#[test]
fn fma_rounds_once_at_full_precision() {
    let thirds: Vec<_> = (1..=255u8).map(|n| [f32::from(n) / 3.0, 0.0]).collect();
    for (place, results) in &everywhere("fma(in.x, in.x, -(in.x * in.x))", &thirds)[..2] {
        for (&[third, _], got) in thirds.iter().zip(results) {
            assert_eq!(got[0], third.mul_add(third, -(third * third)), "on {place}");
        }
    }
}

#[test]
fn conversions_are_casts_in_each_lane() {
    const TYPES: [&str; 11] =
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];
    let case = |from: &str| {
        let differs =
            |to: &&str| format!("{{ {to}2 c = convert_{to}2(v); wrong += (c.x != ({to})v.x) + (c.y != ({to})v.y); }}");
        let checks: String = TYPES.iter().map(differs).collect();
        format!(
            "{from}2 v = {{({from})(-77.75f * one), ({from})(40000.5f * one)}}; int wrong = 0; {checks} return (float)wrong"
        )
    };
    let codes = TYPES.map(case);
    let mut cases = codes.each_ref().map(|code| (code.as_str(), [0.0; 4])).to_vec();
    cases.push((
        "return convert_float4(convert_uchar4(V(255.9f, 256, 300.5f, -1) * (float)one))",
        [255.0, 0.0, 44.0, 255.0],
    ));
    cases.push((
        "return convert_float4(convert_int4((char4){-1, 2, -128, 127} * (char)one))",
        [-1.0, 2.0, -128.0, 127.0],
    ));
    check(0.0, &cases);
}

#[test]
fn colours_pack_and_convert_as_on_android() {
    let unpacked = [0u8, 51, 130, 255].map(|byte| f64::from(f32::from(byte) * (1.0 / 255.0)));
    check(
        0.0,
        &[
            ("return convert_float4(rsPackColorTo8888(-0.5f * one, 0.5f, 7.f))", [0.0, 128.0, 255.0, 255.0]),
            (
                "return convert_float4(rsPackColorTo8888(V(0.1f, 0.2f, 0.001f, 0.999f) * (float)one))",
                [26.0, 51.0, 0.0, 255.0],
            ),
            ("return rsUnpackColor8888((uchar4){0, 51, 130, 255} * (uchar)one)", unpacked),
            ("return convert_float4(rsYuvToRGBA_uchar4(100 * one, 90, 200))", [213.0, 54.0, 21.0, 255.0]),
            ("return convert_float4(rsYuvToRGBA_uchar4(250 * one, 0, 255))", [255.0, 219.0, 14.0, 255.0]),
        ],
    );
    check(1e-5, &[("return rsYuvToRGBA_float4(100 * one, 90, 200) * 255.f", [215.416, 56.216, 23.24, 100.0])]);
}
