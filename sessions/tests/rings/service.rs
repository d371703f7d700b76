//! Waiting and leases, on virtual time.

use lenore_kernel::*;
use lenore_sessions::rings::*;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Worker(Vec<Option<Taken>>);

impl Session for Worker {}

struct Shop(Kernel);

impl Shop {
    fn new(rings: Rings) -> Self {
        let mut kernel = Kernel::simulated().unwrap();
        kernel.spawn(|cx| RingService::start(cx, "rings", rings)).unwrap();
        Self(kernel)
    }

    fn hire(&mut self) -> Addr<Worker> {
        self.0.spawn(|cx| Ok(cx.raise_count(cx.id(), "test").map(|_| Worker::default())?)).unwrap()
    }

    fn act<T>(
        &mut self,
        worker: Addr<Worker>,
        act: impl FnOnce(RingClient, &mut Cx<Worker>) -> T + 'static,
    ) -> T {
        let event =
            |_: &mut Worker, cx: &mut Cx<Worker>| act(RingClient::find(cx, "rings").unwrap(), cx);
        self.0.call(worker, event, ()).unwrap()
    }

    fn with<T>(
        &mut self,
        worker: Addr<Worker>,
        work: impl FnOnce(&mut Access) -> T + 'static,
    ) -> T {
        self.act(worker, |rings, cx| rings.with(cx, work).unwrap())
    }

    fn wait(&mut self, worker: Addr<Worker>, want: Want) -> WaitId {
        self.act(worker, |rings, cx| {
            rings.wait(cx, want, |me, _, taken| taken.map(|it| me.0.push(it))).unwrap()
        })
    }

    fn waiter(&mut self, want: Want) -> Addr<Worker> {
        let worker = self.hire();
        self.wait(worker, want);
        worker
    }

    fn push(&mut self, values: &'static [&str]) {
        let boss = self.hire();
        self.with(boss, move |rings| {
            values.iter().for_each(|value| _ = rings.push("jobs", value).unwrap())
        });
    }

    fn pass(&mut self, time: Duration) {
        assert!(self.0.run_for(time).is_paused());
    }

    fn taken(&mut self, worker: Addr<Worker>) -> Vec<Option<Taken>> {
        self.pass(Duration::ZERO);
        self.0
            .call(worker, |me: &mut Worker, _: &mut Cx<Worker>| std::mem::take(&mut me.0), ())
            .unwrap()
    }

    /// Each item that the worker has got, or `-` for a timeout.
    fn got(&mut self, worker: Addr<Worker>) -> String {
        self.taken(worker)
            .into_iter()
            .map(|taken| taken.map_or("-".into(), |it| String::from_utf8(it.value).unwrap()))
            .collect()
    }

    fn left(&mut self, path: &'static str) -> String {
        self.pass(Duration::ZERO);
        let boss = self.hire();
        self.with(boss, move |rings| {
            rings
                .ring(path)
                .iter()
                .flat_map(|ring| ring.items())
                .map(|item| item.escape_ascii().to_string())
                .collect()
        })
    }
}

#[test]
fn waiters_are_served_in_order_of_arrival_and_time_out_to_the_second() {
    let mut shop = Shop::new(Rings::default());
    let wants = [
        Want::shift("jobs").within(SECOND),
        Want::any(["none", "jobs"], End::Back),
        Want::shift("jobs"),
        Want::shift("jobs"),
    ];
    let workers = wants.map(|want| shop.waiter(want));
    shop.pass(SECOND - Duration::from_nanos(1));
    assert_eq!(shop.got(workers[0]), "");
    shop.pass(Duration::from_nanos(1));
    shop.push(&["a", "b"]);
    assert_eq!(workers.map(|worker| shop.got(worker)), ["-", "b", "a", ""]);
}

#[test]
fn a_waiter_that_has_gone_takes_no_item_however_late_it_went() {
    let mut shop = Shop::new(Rings::default());
    let [early, late, cancelled, heir] = [(); 4].map(|()| shop.hire());
    let waits = [early, late, cancelled, heir].map(|worker| shop.wait(worker, Want::shift("jobs")));
    shop.act(early, |_, cx| cx.stop());
    shop.push(&["a", "b"]);
    // Their items are in the queue by now.
    shop.act(late, |_, cx| cx.stop());
    shop.with(cancelled, move |rings| rings.cancel(waits[2]));
    assert_eq!([shop.got(cancelled), shop.got(heir), shop.left("jobs")], ["", "b", "a"]);
}

#[test]
fn leased_items_return_in_their_old_order_when_the_worker_fails() {
    let (mut shop, mut worker) = (Shop::new(Rings::default()), None);
    shop.0.spawn(|cx| cx.spawn(|_| Ok(Worker::default())).map(|it| worker = Some(it))).unwrap();
    let worker = worker.unwrap();
    shop.push(&["a", "b", "c", "d"]);
    shop.act(worker, |_, cx| cx.raise_count(cx.id(), "test").unwrap());
    (0..3).for_each(|_| _ = shop.wait(worker, Want::shift("jobs").leased(Duration::MAX)));
    let second = shop.taken(worker).remove(1).unwrap().lease.unwrap();
    shop.with(worker, move |rings| rings.acknowledge(second)).unwrap();
    assert_eq!(shop.left("jobs"), "d");
    shop.0.post(worker, |_: &mut Worker, _: &mut Cx<Worker>| Err("crash"), ());
    assert_eq!(shop.left("jobs"), "acd");
}

#[test]
fn a_lease_that_ends_goes_to_the_next_waiter_and_is_only_its_holders() {
    let mut shop = Shop::new(Rings::default());
    let [slow, next] = [(); 2].map(|()| shop.waiter(Want::shift("jobs").leased(10 * SECOND)));
    shop.push(&["a"]);
    let lease = shop.taken(slow).remove(0).unwrap().lease.unwrap();
    assert_eq!(shop.with(next, move |rings| rings.acknowledge(lease)), Err(RingError::NoLease));
    shop.pass(10 * SECOND);
    assert_eq!(shop.with(slow, move |rings| rings.acknowledge(lease)), Err(RingError::NoLease));
    let lease = shop.taken(next).remove(0).unwrap().lease.unwrap();
    shop.with(next, move |rings| rings.acknowledge(lease)).unwrap();
    shop.pass(100 * SECOND);
    assert_eq!(shop.with(next, |rings| (rings.used(), rings.leased(), rings.count())), (0, 0, 0));
}

#[test]
fn a_leased_item_keeps_its_room() {
    let mut shop = Shop::new(Rings::with_limit(10_000));
    let worker = shop.waiter(Want::shift("jobs").leased(SECOND));
    shop.with(worker, |rings| rings.push("jobs", [b'x'; 6000])).unwrap();
    assert!(shop.with(worker, |rings| rings.push("jobs", [b'y'; 6000])).is_err());
    shop.pass(SECOND);
    assert_eq!(shop.left("jobs"), "x".repeat(6000));
}

#[test]
fn leases_drain_full_rings_but_cannot_grow_without_bound() {
    let mut shop = Shop::new(Rings::with_limit(100_000));
    let worker = shop.hire();
    shop.with(worker, |rings| {
        while rings.push("jobs", "").is_ok() {}
        let want = Want::shift("jobs").leased(SECOND);
        let leases: Vec<_> = std::iter::from_fn(|| rings.take_now(&want).ok()??.lease).collect();
        assert!(!leases.is_empty() && rings.used() < 110_000);
        assert_eq!(rings.take_now(&want), Err(RingError::Full { limit: 100_000 }));
        leases.into_iter().for_each(|lease| rings.acknowledge(lease).unwrap());
        assert!(rings.take_now(&want).is_ok());
    });
}

#[test]
fn a_move_serves_those_who_wait_at_its_far_end_and_a_posted_batch_serves_too() {
    let mut shop = Shop::new(Rings::default());
    let (last, mover) = (
        shop.waiter(Want::shift("doing")),
        shop.waiter(Want::shift("jobs").moved_to("doing", End::Back)),
    );
    shop.act(mover, |_, cx| {
        let reply = cx.reply(|_, _, answers| {
            assert_eq!(answers, Ok(vec![Err(RingError::NoRing), Ok(Answer::Count(1))]))
        });
        let steps = vec![Step::Pop("jobs".into()), Step::Push("jobs".into(), "a".into())];
        cx.post("rings", RingService::batch, (steps, reply)).unwrap();
    });
    assert_eq!([shop.got(mover), shop.got(last), shop.left("doing")], ["a", "a", ""]);
}

#[test]
fn leases_do_not_get_round_a_quota() {
    let mut shop = Shop::new(Rings::default());
    let worker = shop.hire();
    shop.with(worker, |rings| {
        rings.set_quota("jobs", Some(100_000));
        while rings.push("jobs", "").is_ok() {}
        while let Ok(Some(_)) = rings.take_now(&Want::shift("jobs").leased(SECOND)) {}
        assert!(rings.leased() > 0 && rings.used() < 110_000);
    });
}
