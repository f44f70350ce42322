//! The default choice of device, under a driver that refuses or crashes. `odd_driver.c` stands in for the loader.

use std::process::Command;

use crate::Folder;

#[test]
fn the_result_is_right_whatever_the_driver_refuses() {
    let folder = Folder::new();
    folder.write("loader.c", include_str!("odd_driver.c"));
    let cc = |arguments: &str| {
        let output = Command::new("cc").current_dir(folder.path("")).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let real_loader = cc("-print-file-name=libvulkan.so.1");
    cc("-shared -fPIC -Wl,-Bsymbolic loader.c -o libvulkan.so.1 -ldl");

    // The last is a driver that only crashes on an empty cache with an address.
    for (oddity, refuses) in [("device", true), ("pipelines", true), ("cache", true), ("", false)] {
        let mut rsc = folder.rsc();
        rsc.env("LD_LIBRARY_PATH", folder.path("")).env("REAL_LOADER", real_loader.trim()).env("ODDITY", oddity);
        rsc.env("RSC_CACHE", folder.path(&format!("kept-{oddity}"))).env("RSC_TUNE", "immediate");
        let steps = "run script.rs --kernel invert --in uchar4[2] --out @b --get @b";
        let output = rsc.env_remove("RSC_DEVICE").args(steps.split(' ')).output().unwrap();
        let (cells, said) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert_eq!(cells.trim(), "[255,255,255,0,255,255,255,0]", "{oddity}: {said}");
        assert_eq!(said.contains("the driver refuses"), refuses, "{oddity}: {said}");
        assert_eq!(said.contains("host engine"), matches!(oddity, "device" | "pipelines"), "{oddity}: {said}");
    }
}
