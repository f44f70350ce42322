//! `.npy` files, written here byte by byte as NumPy's format describes them.

use serde_json::json;

use crate::Folder;

fn npy(descr: &str, fortran_order: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes()].concat().into_iter().chain(data).collect()
}

#[test]
fn either_order_and_either_byte_order_give_the_same_cells() {
    let folder = Folder::new();
    let by_rows: [i16; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, -300];
    let by_columns: [i16; 12] = [1, 7, 3, 9, 5, 11, 2, 8, 4, 10, 6, -300];
    for (fortran_order, values) in [(false, by_rows), (true, by_columns)] {
        for (descr, bytes) in [("'<i2'", values.map(i16::to_le_bytes)), ("'>i2'", values.map(i16::to_be_bytes))] {
            folder.write("a.npy", npy(descr, fortran_order, "(2, 3, 2)", bytes.concat()));
            assert_eq!(folder.load("a.npy"), [json!([3, 2, 0]), json!(by_rows)], "{descr}, {fortran_order}");
        }
    }
}

#[test]
fn the_element_decides_whether_the_last_axis_is_lanes() {
    let folder = Folder::new();
    for (shape, data, expected) in [
        ("(2, 3)", "a.npy", [2, 0, 0]),
        ("(2, 3)", "uchar:a.npy", [3, 2, 0]),
        ("(3,)", "a.npy", [3, 0, 0]),
        ("(3,)", "uchar3:a.npy", [1, 0, 0]),
        ("(1, 6)", "a.npy", [6, 1, 0]),
        ("(1, 2, 1, 3)", "a.npy", [1, 2, 1]),
        ("()", "a.npy", [1, 0, 0]),
    ] {
        folder.write("a.npy", npy("'|u1'", false, shape, 1..=6));
        assert_eq!(folder.load(data)[0], json!(expected), "{shape} as {data}");
    }
}

#[test]
fn numbers_are_converted_to_the_kernels_type_where_they_fit() {
    let folder = Folder::new();
    folder.write("a.npy", npy("'<f8'", false, "(2, 2)", [1.0, 2.0, 0.1, 4.0].map(f64::to_le_bytes).concat()));
    assert_eq!(folder.run("--kernel pair --in a.npy --out @b --get @b"), [json!([1.0, 2.0, 0.1, 4.0])]);
    folder.assert_fails("--kernel grey --in a.npy", "cell 2: 0.1 is not a whole number, as `uchar` needs");

    folder.write("a.npy", npy("'<i8'", false, "(3,)", [0, 255, 256].map(i64::to_le_bytes).concat()));
    folder.assert_fails("--kernel grey --in a.npy", "cell 2: 256 does not fit `uchar`");
    folder.assert_fails("--kernel pair --in a.npy", "its shape is [3], but `float2` needs a last axis of 2");
}

#[test]
fn a_saved_array_has_no_padding_lane() {
    let folder = Folder::new();
    folder.write("a.npy", npy("'>u2'", false, "(1, 2, 3)", (1..=6_u16).flat_map(u16::to_be_bytes)));
    folder.run("--set a=a.npy --save @a=b.npy");
    let bytes = std::fs::read(folder.path("b.npy")).unwrap();
    let saved = npyz::NpyFile::new(&bytes[..]).unwrap();
    assert_eq!((saved.shape(), saved.dtype().descr()), (&[1, 2, 3][..], "'<u2'".to_owned()));
    assert_eq!(saved.into_vec::<u16>().unwrap(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn records_fill_structs_by_name() {
    let folder = Folder::new();
    let descr = "[('mass', '>f8'), ('', '|V1'), ('at', '|i1', (3,)), ('alive', '|b1')]";
    folder.write("a.npy", npy(descr, false, "(1,)", 1.5_f64.to_be_bytes().into_iter().chain([9, 1, 2, 253, 1])));
    folder.run("--kernel grow --in a.npy --out b.npy");
    assert_eq!(folder.load("Body:b.npy")[1], json!([{"alive": true, "at": [1, 2, -3], "mass": 3.0}]));
    folder.assert_fails("--set a=b.npy", "it holds records; name their struct");

    folder.write("a.npy", npy("[('alive', '|b1')]", false, "(1,)", [1]));
    folder.assert_fails("--kernel grow --in a.npy", "lacks `Body.at[0]`");
}

#[test]
fn a_file_that_cannot_be_used_gets_its_cause() {
    let folder = Folder::new();
    for (bytes, cause) in [
        (npy("'<f4'", false, "(100000, 100000)", [0; 8]), "it is cut short"),
        (npy("'<c8'", false, "(1,)", [0; 8]), "its dtype is '<c8'"),
        (npy("'|O'", false, "(1,)", [0; 8]), "Python objects"),
        (npy("'<f4'", false, "(0, 3)", []), "it has no cells"),
        (npy("'|u1'", false, "(1, 1, 1, 1, 5)", [0; 5]), "5 axes"),
        (b"\x93NUMPY\x01\x00\xff".to_vec(), "its header is damaged"),
    ] {
        folder.write("a.npy", bytes);
        folder.assert_fails("--set a=a.npy", cause);
    }
}
