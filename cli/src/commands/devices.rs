//! `rsc devices`: what scripts can run on.

use anyhow::{Result, ensure};
use rsc_driver::Features;
use rsc_runtime::DeviceInfo;
use serde_json::{Value, json};

use crate::console;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON array, with features and limits
    #[arg(long)]
    json: bool,
    /// Test each device, and print a report fit for a bug report
    #[arg(long, conflicts_with = "json")]
    test: bool,
}

pub fn run(args: &Args) -> Result<()> {
    if args.test {
        let report = rsc_runtime::test_devices();
        console::print(&report)?;
        ensure!(!report.is_wrong(), "a device gives wrong results; avoid it with --device, and please report this");
        return Ok(());
    }
    let devices = rsc_runtime::devices();
    if args.json {
        return console::print(devices.iter().map(to_json).collect::<Value>());
    }
    for device in &devices {
        console::print(format_args!("{}: {}", device.index, device.name))?;
        for (label, fact) in facts(device) {
            console::print(format_args!("   {label:<15}{fact}"))?;
        }
    }
    Ok(())
}

fn facts(device: &DeviceInfo) -> Vec<(&'static str, String)> {
    let units = device.compute_units.map_or("unknown".to_owned(), |units| units.to_string());
    let mut facts = vec![("kind", device.kind.clone()), ("vendor", device.vendor.clone()), ("compute units", units)];
    if let Some(info) = &device.vulkan {
        let sharing = if info.unified_memory { ", shared with the host" } else { "" };
        facts.extend([
            ("driver", format!("{}, Vulkan {}", info.driver, version(info.api_version))),
            ("memory", format!("{:.1} GiB{sharing}", info.memory_bytes as f64 / f64::from(1 << 30))),
            ("subgroup size", info.subgroup.size.to_string()),
            ("features", features(&info.features).join(" ")),
        ]);
    }
    facts
}

fn to_json(device: &DeviceInfo) -> Value {
    let vulkan = device.vulkan.as_ref();
    json!({
        "index": device.index,
        "name": device.name,
        "vendor": device.vendor,
        "kind": device.kind,
        "compute_units": device.compute_units,
        "vendor_id": vulkan.map(|info| info.vendor_id),
        "device_id": vulkan.map(|info| info.device_id),
        "driver": vulkan.map(|info| &info.driver),
        "api_version": vulkan.map(|info| version(info.api_version)),
        "memory_bytes": vulkan.map(|info| info.memory_bytes),
        "unified_memory": vulkan.map(|info| info.unified_memory),
        "subgroup_size": vulkan.map(|info| info.subgroup.size),
        "features": vulkan.map(|info| features(&info.features)),
        "limits": vulkan.map(|info| json!({
            "buffer_bytes": info.limits.buffer_size,
            "storage_binding_bytes": info.limits.storage_range,
            "storage_buffers": info.limits.storage_buffers,
            "push_constant_bytes": info.limits.push_constant_size,
            "workgroup_memory_bytes": info.limits.workgroup_memory,
            "workgroup_invocations": info.limits.workgroup_invocations,
            "workgroup_count": info.limits.workgroup_count,
        })),
    })
}

fn version([major, minor, patch]: [u32; 3]) -> String {
    format!("{major}.{minor}.{patch}")
}

/// The names of SPIR-V's capabilities.
fn features(features: &Features) -> Vec<&'static str> {
    let all = [
        ("Int8", features.int8),
        ("Int16", features.int16),
        ("Int64", features.int64),
        ("Float16", features.float16),
        ("Float64", features.float64),
        ("StorageBuffer8BitAccess", features.storage8),
        ("StorageBuffer16BitAccess", features.storage16),
        ("Int64Atomics", features.int64_atomics),
        ("SignedZeroInfNanPreserve", features.float_controls32.signed_zero_inf_nan_preserve),
        ("DenormPreserve", features.float_controls32.denorm_preserve),
    ];
    all.into_iter().filter_map(|(name, offered)| offered.then_some(name)).collect()
}
