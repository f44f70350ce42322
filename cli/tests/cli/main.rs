//! Tests of the `rsc` command that need binary files made or read. The others are in `lit-tests/command/`.

mod arrays;
mod batches;
mod odd_driver;
mod pictures;
mod places;
mod saving;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const SCRIPT: &str = "
    #pragma version(1)
    #pragma rs java_package_name(test)
    typedef struct { bool alive; short3 at; float mass; } Body;
    rs_allocation a;
    uint3 shape;
    void measure() { shape = (uint3){rsAllocationGetDimX(a), rsAllocationGetDimY(a), rsAllocationGetDimZ(a)}; }
    float2 RS_KERNEL pair(float2 in) { return in; }
    uchar RS_KERNEL grey(uchar in) { return in; }
    uchar4 RS_KERNEL invert(uchar4 in) { in.rgb = 255 - in.rgb; return in; }
    uchar4 RS_KERNEL flip_alpha(uchar4 in) { in.a = 255 - in.a; return in; }
    float4 RS_KERNEL widen(uchar4 in) { return convert_float4(in); }
    uchar4 RS_KERNEL narrow(float4 in) { return convert_uchar4(in); }
    float4 RS_KERNEL same(float4 in) { return in; }
    uchar4 RS_KERNEL mirror(uint x, uint y) { return rsGetElementAt_uchar4(a, rsAllocationGetDimX(a) - 1 - x, y); }
    int count;
    void tick() { count++; }
    Body RS_KERNEL grow(Body in) { in.mass *= 2; return in; }
";

/// A folder that holds [`SCRIPT`] and a test's files.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("script.rs", SCRIPT);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn image(&self, name: &str) -> image::RgbaImage {
        image::open(self.path(name)).unwrap().into_rgba8()
    }

    fn rsc(&self) -> Command {
        let mut command = Command::new(places::rsc());
        command.current_dir(&self.0).env("RSC_VALIDATE", places::validation());
        command
    }

    fn output(&self, steps: &str) -> Output {
        self.rsc().args(["run", "script.rs", "--device", "host"]).args(steps.split(' ')).output().unwrap()
    }

    /// The results that the steps print.
    fn run(&self, steps: &str) -> Vec<Value> {
        let output = self.output(steps);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
    }

    /// The shape and the cells of DATA.
    fn load(&self, data: &str) -> Vec<Value> {
        self.run(&format!("--set a={data} --invoke measure --get shape --get @a"))
    }

    #[track_caller]
    fn assert_fails(&self, steps: &str, cause: &str) {
        let output = self.output(steps);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{}: {message}", output.status);
    }
}
