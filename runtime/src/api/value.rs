//! Values that cross between Rust and scripts: bytes, and the objects that their handles and pointers name.

use super::{Context, RawAllocation, Script};
use crate::memory::{Held, Objects, Reach, Root};
use crate::types::{AllocationType, Element, Error, Result, Sampler, invalid, require};
use bytemuck::Pod;
use rsc_ir::interface::{DataType, ObjectKind};
use std::borrow::Cow;
use std::fmt;

/// Anything that a script can hold a handle to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Object {
    /// An `rs_allocation`, or what a pointer is bound to.
    Allocation(RawAllocation),
    /// An `rs_element`.
    Element(Element),
    /// An `rs_type`.
    Type(AllocationType),
    /// An `rs_sampler`.
    Sampler(Sampler),
    /// An `rs_script`.
    Script(Script),
}

macro_rules! object_conversions {
    ($($variant:ident($ty:ty)),*) => {
        impl Object {
            fn kind(&self) -> ObjectKind {
                match self {
                    $(Self::$variant(_) => ObjectKind::$variant,)*
                }
            }
        }
        $(
            impl From<$ty> for Object {
                fn from(object: $ty) -> Self {
                    Self::$variant(object)
                }
            }

            impl From<&$ty> for Object {
                fn from(object: &$ty) -> Self {
                    Self::$variant(object.to_owned())
                }
            }

            impl TryFrom<Object> for $ty {
                type Error = Error;

                fn try_from(object: Object) -> Result<Self> {
                    match object {
                        Object::$variant(object) => Ok(object),
                        other => Err(invalid!("an {} is not an {}", other.kind().name(), ObjectKind::$variant.name())),
                    }
                }
            }
        )*
    };
}

object_conversions!(
    Allocation(RawAllocation),
    Element(Element),
    Type(AllocationType),
    Sampler(Sampler),
    Script(Script)
);

impl Object {
    /// The object as its context holds it.
    pub(crate) fn to_held(&self, context: &Context) -> Result<Held> {
        Ok(match self {
            Self::Allocation(allocation) => {
                context.require_own(allocation.context(), "the allocation")?;
                Held::Allocation(allocation.storage.clone())
            }
            Self::Script(script) => {
                context.require_own(script.context(), "the script")?;
                Held::Script(script.instance.clone())
            }
            Self::Element(element) => Held::Element(element.clone()),
            Self::Type(ty) => Held::Type(Box::new(ty.clone())),
            Self::Sampler(sampler) => Held::Sampler(*sampler),
        })
    }

    fn from_held(held: Held, context: &Context) -> Self {
        match held {
            Held::Allocation(storage) => Self::Allocation(RawAllocation::wrap(context, storage)),
            Held::Script(instance) => Self::Script(Script::wrap(context, instance)),
            Held::Element(element) => Self::Element(element),
            Held::Type(ty) => Self::Type(*ty),
            Held::Sampler(sampler) => Self::Sampler(sampler),
        }
    }
}

/// A global, a cell or an invokable's arguments: bytes in the script's layout, and the objects that they name.
#[derive(Clone, Debug, Default)]
pub struct Value {
    bytes: Vec<u8>,
    /// By the offset of the handle or the pointer.
    objects: Vec<(u32, Object)>,
}

/// The bytes of a pointer, with which a handle starts too.
const POINTER_BYTES: usize = 8;

impl Value {
    /// This many zero bytes, in which every handle and pointer is null.
    pub fn zeroed(size: usize) -> Self {
        Self::from_bytes(vec![0; size])
    }

    /// These bytes, and no objects.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { bytes, objects: Vec::new() }
    }

    /// The bytes of `value`.
    pub fn of<T: Pod>(value: &T) -> Self {
        Self::from_bytes(bytemuck::bytes_of(value).to_vec())
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes, to change.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Writes `value` at a byte offset, growing if need be.
    pub fn put<T: Pod>(&mut self, offset: u32, value: &T) {
        let place = offset as usize..offset as usize + size_of::<T>();
        self.bytes.resize(self.bytes.len().max(place.end), 0);
        self.bytes[place].copy_from_slice(bytemuck::bytes_of(value));
    }

    /// Reads a `T` at a byte offset.
    ///
    /// # Panics
    ///
    /// If it does not lie within the value.
    pub fn read<T: Pod>(&self, offset: u32) -> T {
        bytemuck::pod_read_unaligned(&self.bytes[offset as usize..][..size_of::<T>()])
    }

    /// Makes the handle or the pointer at a byte offset name an object, or nothing.
    pub fn put_object(&mut self, offset: u32, object: Option<Object>) {
        self.put(offset, &[0u8; POINTER_BYTES]);
        match (self.objects.binary_search_by_key(&offset, |(at, _)| *at), object) {
            (Ok(index), Some(object)) => self.objects[index].1 = object,
            (Ok(index), None) => drop(self.objects.remove(index)),
            (Err(index), Some(object)) => self.objects.insert(index, (offset, object)),
            (Err(_), None) => {}
        }
    }

    /// What the handle or the pointer at a byte offset names.
    pub fn object(&self, offset: u32) -> Option<&Object> {
        self.objects.binary_search_by_key(&offset, |(at, _)| *at).ok().map(|index| &self.objects[index].1)
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().map(|(_, object)| object)
    }

    /// Fails unless the value has the size of `ty`, and each object stands where `ty` has a place for its kind.
    pub(crate) fn check(&self, ty: &DataType, what: impl fmt::Display) -> Result<()> {
        let (size, given) = (ty.size() as usize, self.bytes.len());
        require!(size == given, "{what} takes {size} bytes, but {given} were given");
        for (offset, object) in &self.objects {
            let kind = object.kind();
            require!(has_place(ty, *offset, kind), "{what} has no place for an {} at byte {offset}", kind.name());
            if let Object::Allocation(allocation) = object {
                require_packed(ty, *offset, allocation.allocation_type(), &what)?;
            }
        }
        Ok(())
    }

    /// The bytes for script memory, with a handle for each object. The value has passed [`check`](Self::check).
    pub(crate) fn encode(&self, context: &Context) -> Result<Cow<'_, [u8]>> {
        let mut bytes = Cow::Borrowed(&self.bytes[..]);
        for (offset, object) in &self.objects {
            let handle = context.scheduler().heap.objects.publish(object.to_held(context)?)?;
            bytes.to_mut()[*offset as usize + 4..][..4].copy_from_slice(&handle.to_le_bytes());
        }
        Ok(bytes)
    }

    /// The value that bytes of script memory stand for.
    pub(crate) fn decode(bytes: Vec<u8>, ty: &DataType, context: &Context) -> Self {
        let mut value = Self::from_bytes(bytes);
        ty.for_each_pointer(0, &mut |offset, _| {
            let held = context.scheduler().heap.objects.get(value.read(offset + 4));
            value.objects.extend(held.map(|held| (offset, Object::from_held(held, context))));
        });
        // The members of a union overlap.
        value.objects.sort_by_key(|(offset, _)| *offset);
        value.objects.dedup_by_key(|(offset, _)| *offset);
        value
    }
}

impl Root for Value {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        self.objects().for_each(|object| match object {
            Object::Allocation(allocation) => allocation.extend(reach, objects),
            Object::Script(script) => script.extend(reach, objects),
            _ => {}
        });
    }
}

/// Whether a handle of this kind, or for an allocation a pointer, starts at `offset` within `ty`.
pub(crate) fn has_place(ty: &DataType, offset: u32, kind: ObjectKind) -> bool {
    starts_at(ty, offset, &|part| match part {
        DataType::Pointer(_) => kind == ObjectKind::Allocation,
        other => *other == DataType::Object(kind),
    })
}

/// Fails if an allocation whose rows are padded would be bound to a pointer, which would walk into the padding.
pub(crate) fn require_packed(
    ty: &DataType,
    offset: u32,
    bound: &AllocationType,
    what: impl fmt::Display,
) -> Result<()> {
    require!(
        bound.is_packed() || has_handle(ty, offset),
        "{what} cannot be bound to {bound}, whose rows are padded to 16 bytes: give it one dimension of {} cells",
        bound.shape().cells()
    );
    Ok(())
}

fn has_handle(ty: &DataType, offset: u32) -> bool {
    starts_at(ty, offset, &|part| matches!(part, DataType::Object(_)))
}

/// Whether a part of `ty` that is no array or struct starts at `offset` and passes the test.
fn starts_at(ty: &DataType, offset: u32, test: &impl Fn(&DataType) -> bool) -> bool {
    match ty {
        DataType::Array(element, _) => offset < ty.size() && starts_at(element, offset % element.size(), test),
        DataType::Struct(layout) => layout
            .fields
            .iter()
            .any(|field| offset >= field.offset && starts_at(&field.ty, offset - field.offset, test)),
        _ => offset == 0 && test(ty),
    }
}
