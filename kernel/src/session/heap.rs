//! A session's struct, with its type erased.
//!
//! This is an `Option<Box<dyn Any>>` whose type check is a comparison instead of a virtual call.
//! That call is a large part of what an event would otherwise cost.

use std::any::TypeId;
use std::ptr::NonNull;

/// Invariant: `value`, if there is one, is an owned `Box` of the type that `layout` describes.
pub(crate) struct Heap {
    value: Option<NonNull<()>>,
    layout: &'static Layout,
}

struct Layout {
    id: TypeId,
    drop: unsafe fn(NonNull<()>),
}

impl Layout {
    #[inline(always)]
    fn of<S: 'static>() -> &'static Self {
        unsafe fn drop_box<S>(value: NonNull<()>) {
            // SAFETY: the caller gives up a `Box<S>`.
            drop(unsafe { Box::from_raw(value.cast::<S>().as_ptr()) });
        }
        const { &Self { id: TypeId::of::<S>(), drop: drop_box::<S> } }
    }
}

impl Heap {
    #[inline]
    pub(crate) fn is_present(&self) -> bool {
        self.value.is_some()
    }

    /// Takes the value out, if it is there and is an `S`.
    #[inline(always)]
    pub(crate) fn take<S: 'static>(&mut self) -> Option<Box<S>> {
        // One type may have several copies of its layout, but two types never share one.
        if !std::ptr::eq(self.layout, Layout::of::<S>()) && !self.is(TypeId::of::<S>()) {
            return None;
        }
        // SAFETY: by the invariant this is a `Box<S>`, and it is no longer ours.
        self.value.take().map(|value| unsafe { Box::from_raw(value.cast::<S>().as_ptr()) })
    }

    #[cold]
    fn is(&self, id: TypeId) -> bool {
        self.layout.id == id
    }

    /// Fills an empty heap. A value that was there would leak.
    #[inline(always)]
    pub(crate) fn put<S: 'static>(&mut self, value: Box<S>) {
        debug_assert!(!self.is_present());
        self.value = Some(NonNull::from(Box::leak(value)).cast());
        self.layout = Layout::of::<S>();
    }
}

impl Default for Heap {
    fn default() -> Self {
        Self { value: None, layout: Layout::of::<()>() }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        if let Some(value) = self.value {
            // SAFETY: by the invariant, this function was made for the value's type.
            unsafe { (self.layout.drop)(value) };
        }
    }
}
