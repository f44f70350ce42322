//! Brings EXIF data up to date for a changed image.
//!
//! The data is a small TIFF file. It is edited in place, because makers' notes hold offsets that no one else can adjust.

const EXIF_DIRECTORY: u32 = 0x8769;
/// The tags of the width and the height, in the first directory and in EXIF's own.
const SIZES: [[u32; 2]; 2] = [[0x0100, 0x0101], [0xa002, 0xa003]];
/// The tags of a thumbnail's start and length, for a JPEG and for plain pixels.
const THUMBNAILS: [[u32; 2]; 2] = [[0x0201, 0x0202], [0x0111, 0x0117]];
const SHORT: u32 = 3;
const LONG: u32 = 4;
const ENTRY_BYTES: usize = 12;

/// The data with the new size and without the thumbnail; `None` if it is too damaged to be sure of that.
pub fn for_copy(bytes: Vec<u8>, width: u32, height: u32) -> Option<Vec<u8>> {
    let mut tiff = Tiff { is_big_endian: bytes.starts_with(b"MM"), bytes };
    let first = tiff.get(4, 4)? as usize;
    let own = tiff.entry(first, EXIF_DIRECTORY).and_then(|entry| tiff.value(entry));
    for (directory, tags) in [Some(first), own].into_iter().zip(SIZES) {
        for (tag, length) in tags.into_iter().zip([width, height]) {
            if let Some(entry) = directory.and_then(|directory| tiff.entry(directory, tag)) {
                tiff.set(entry + 2, 2, LONG)?;
                tiff.set(entry + 8, 4, length)?;
            }
        }
    }

    // The second directory is the thumbnail's. Its pixels are wiped too, since they may show what was erased.
    let link = first + 2 + ENTRY_BYTES * tiff.get(first, 2)? as usize;
    let Some(second @ 1..) = tiff.get(link, 4) else { return Some(tiff.bytes) };
    tiff.set(link, 4, 0)?;
    for tags in THUMBNAILS {
        if let [Some(start), Some(length)] = tags.map(|tag| tiff.value(tiff.entry(second as usize, tag)?)) {
            match tiff.bytes.get_mut(start..start.saturating_add(length)) {
                Some(pixels) => pixels.fill(0),
                None => tiff.bytes.truncate(start),
            }
        }
    }
    Some(tiff.bytes)
}

struct Tiff {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Tiff {
    fn get(&self, at: usize, size: usize) -> Option<u32> {
        let (bytes, join) = (self.bytes.get(at..at + size)?.iter(), |number, &byte| number << 8 | u32::from(byte));
        Some(if self.is_big_endian { bytes.fold(0, join) } else { bytes.rfold(0, join) })
    }

    fn set(&mut self, at: usize, size: usize, number: u32) -> Option<()> {
        let bytes = self.bytes.get_mut(at..at + size)?;
        bytes.copy_from_slice(&number.to_le_bytes()[..size]);
        if self.is_big_endian {
            bytes.reverse();
        }
        Some(())
    }

    /// Where a directory's entry for a tag starts.
    fn entry(&self, directory: usize, tag: u32) -> Option<usize> {
        let mut entries = (0..self.get(directory, 2)? as usize).map(|index| directory + 2 + ENTRY_BYTES * index);
        entries.find(|&entry| self.get(entry, 2) == Some(tag))
    }

    /// The number in an entry that has just one.
    fn value(&self, entry: usize) -> Option<usize> {
        let size = if self.get(entry + 2, 2)? == SHORT { 2 } else { 4 };
        self.get(entry + 8, size).filter(|_| self.get(entry + 4, 4) == Some(1)).map(|number| number as usize)
    }
}
