//! Which of a device's memory types serve each purpose.

use ash::vk::{self, MemoryPropertyFlags as Flags};

use crate::types::DeviceKind;

/// What memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// The fastest for kernels. The host does not touch it.
    Device,
    /// As fast for kernels, and cached for the host.
    Unified,
    /// As fast for kernels, and the host can write it, but may be slow to read it.
    Shared,
    /// The host's memory, cached if possible, for small copies to the device and for reports from it.
    Staging,
    /// Cached even at the price of not being coherent, for large copies: some Mali phones have no type that is both.
    Bulk,
}

/// For each [`Placement`], the memory types that serve, best first. Only those for `Bulk` may need flushing.
#[derive(Debug, Default)]
pub(crate) struct MemoryTypes {
    choices: [Vec<u32>; 5],
    /// A bit for each type that is coherent.
    coherent: u32,
    /// The size of the largest device-local heap.
    pub device_bytes: u64,
}

impl MemoryTypes {
    pub fn new(properties: &vk::PhysicalDeviceMemoryProperties, kind: DeviceKind) -> Self {
        const LOCAL: Flags = Flags::DEVICE_LOCAL;
        const CACHED: Flags = Flags::HOST_CACHED;
        const NONE: Flags = Flags::empty();
        let mapped = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        // Vulkan lists the faster of two like types first, and the sort is stable.
        let rank = |required: Flags, preferred: Flags, avoided: Flags| {
            let flags = |index: u32| properties.memory_types[index as usize].property_flags;
            let mut types: Vec<u32> = (0..properties.memory_type_count)
                // Protected, lazy and AMD's uncached types have other flags, and need features or are slow.
                .filter(|&index| flags(index).contains(required) && (LOCAL | mapped | CACHED).contains(flags(index)))
                .collect();
            types.sort_by_key(|&index| (!flags(index).contains(preferred), flags(index).intersects(avoided)));
            types
        };
        let shares_memory = matches!(kind, DeviceKind::Integrated | DeviceKind::Software);
        let heaps = properties.memory_heaps_as_slice().iter();
        let local_heaps = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let coherent = rank(mapped, NONE, NONE).into_iter().fold(0, |bits, index| bits | 1 << index);
        let mut bulk = rank(Flags::HOST_VISIBLE | CACHED, mapped, LOCAL);
        bulk.extend(rank(mapped, NONE, LOCAL).into_iter().filter(|index| !bulk.contains(index)).collect::<Vec<_>>());
        Self {
            coherent,
            choices: [
                // An integrated GPU's local heap may be a small carve-out, and the rest is nearly as fast.
                rank(if shares_memory { NONE } else { LOCAL }, LOCAL, mapped),
                if shares_memory { rank(LOCAL | mapped | CACHED, NONE, NONE) } else { Vec::new() },
                rank(LOCAL | mapped, NONE, NONE),
                rank(mapped, CACHED, LOCAL),
                bulk,
            ],
            device_bytes: local_heaps.map(|heap| heap.size).max().unwrap_or(0),
        }
    }

    pub fn is_unified(&self) -> bool {
        !self.of(Placement::Unified).is_empty()
    }

    pub fn is_coherent(&self, index: u32) -> bool {
        self.coherent & 1 << index != 0
    }

    /// Makes do with what the plainest device has.
    pub fn make_plain(&mut self) {
        self.coherent = 0;
        self.choices[Placement::Shared as usize].clear();
    }

    pub fn of(&self, placement: Placement) -> &[u32] {
        &self.choices[placement as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ranks types given by their flags: 1 device-local, 2 visible, 4 coherent, 8 cached.
    fn choices(kind: DeviceKind, types: &[u32]) -> [Vec<u32>; 5] {
        let types: Vec<_> =
            types.iter().map(|&raw| vk::MemoryType::default().property_flags(Flags::from_raw(raw))).collect();
        MemoryTypes::new(&vk::PhysicalDeviceMemoryProperties::default().memory_types(&types), kind).choices
    }

    #[test]
    fn a_discrete_gpu_stages_in_cached_host_memory() {
        let [device, unified, shared, staging, bulk] = choices(DeviceKind::Discrete, &[0, 1, 6, 14, 7]);
        assert_eq!((device, unified, shared, staging), (vec![1, 4], vec![], vec![4], vec![3, 2, 4]));
        assert_eq!(bulk, [3, 2, 4]);
    }

    #[test]
    fn a_mali_with_no_memory_both_cached_and_coherent_reads_back_through_the_cached() {
        let [_, unified, _, staging, bulk] = choices(DeviceKind::Integrated, &[7, 11, 17]);
        assert_eq!((unified, staging, bulk), (vec![], vec![0], vec![1, 0]));
    }

    #[test]
    fn an_integrated_gpu_is_unified_only_where_the_host_reads_quickly() {
        assert_eq!(choices(DeviceKind::Integrated, &[1, 7, 15])[Placement::Unified as usize], [2]);
        let [device, unified, ..] = choices(DeviceKind::Integrated, &[1, 6, 7, 14, 0xc1]);
        assert_eq!((device, unified), (vec![0, 2, 1, 3], vec![]));
    }
}
