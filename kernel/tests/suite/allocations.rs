//! What allocates, and what memory follows.

use crate::support::*;
use std::alloc::{GlobalAlloc, Layout, System};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: each call goes to the system's allocator, and the counters allocate nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's contract is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's contract is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn steady_posting_allocates_nothing() {
    const EVENTS: u32 = 50_000;
    fn volley(_: &mut (), cx: &mut Cx<()>, left: u32, before: usize) -> Result {
        match left {
            0 => log(ALLOCATIONS.get() - before),
            EVENTS => cx.post("ping", volley, (left - 1, ALLOCATIONS.get()))?,
            _ => cx.post(cx.sender(), volley, (left - 1, before))?,
        }
        Ok(())
    }
    // On a real clock the kernel trims its spare memory once a second, which may allocate.
    simulated(|rig| {
        rig.spawn(|cx| Ok(cx.alias("ping")?)).unwrap();
        rig.play(|cx| cx.post("ping", volley, (EVENTS + 5001, 0)));
        expect(&["0"]);
    });
}

#[test]
fn memory_follows_the_live_timers_only() {
    everywhere(|rig| {
        rig.play(|cx| {
            let (kept, before) = (cx.after(HOUR, explode), BYTES.get());
            for round in 0..20_000 {
                cx.delay(HOUR, explode::<()>, ());
                cx.adjust(kept, HOUR - round * MS)?;
                let timer = cx.after(HOUR + round * SECOND, explode);
                cx.cancel(timer)?;
            }
            assert!(BYTES.get() - before < 64 << 10, "{}", BYTES.get() - before);
            cx.stop();
            Ok(())
        });
    });
}

#[test]
fn memory_follows_the_live_members_and_watchers_only() {
    everywhere(|rig| {
        let group = Group::<()>::new();
        let service = rig.spawn(Probe::held("service")).unwrap();
        let mut churn = |sessions| {
            for _ in 0..sessions {
                rig.spawn(|cx| {
                    group.add(cx.member(|_: &mut (), _, _| {}));
                    Ok(cx.watch(service, |_, _, _| {})?)
                })
                .unwrap();
                assert!(rig.run_one_turn().is_paused());
            }
            BYTES.get()
        };
        let before = churn(1000);
        assert!(churn(5000) - before < 32 << 10);
    });
}
