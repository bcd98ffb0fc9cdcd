//! A toy runtime. Threads hold references in numbered roots, and a test can hold the collector at any log line.

use std::cell::Cell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rjvm_collector::*;

pub const MB: usize = 1 << 20;
pub const ROOTS: usize = 32;
/// The roots from this one on stand for frames below the watermark: `heal_top` leaves them stale.
const WATERMARK: usize = 16;
pub const TEST: Cause = Cause("Test");
/// Only a hung test takes this long.
pub const TIMEOUT: Duration = Duration::from_secs(120);

/// The start of every object. Its slots follow, and then filler words equal to `id`.
#[repr(C)]
pub struct Header {
    pub id: u64,
    pub counter: AtomicU64,
    size: usize,
    slots: u32,
    /// Makes slot zero a referent, until the reference is enqueued.
    strength: Option<Strength>,
    pub is_enqueued: AtomicBool,
    class: Option<Immovable>,
}

const HEADER: usize = size_of::<Header>();

pub fn header(object: Obj<'_>) -> &Header {
    // SAFETY: every object starts with a header.
    unsafe { &*object.as_ptr().cast() }
}

pub fn slot(object: Obj<'_>, index: usize) -> &Slot {
    assert!(index < header(object).slots as usize);
    // SAFETY: just checked.
    unsafe { object.slot(HEADER + 8 * index) }
}

fn filler(object: Obj<'_>) -> *mut [u64] {
    let start = HEADER + 8 * header(object).slots as usize;
    std::ptr::slice_from_raw_parts_mut(object.as_ptr().wrapping_add(start).cast(), (header(object).size - start) / 8)
}

/// The object's id, after a check of its filler's ends.
pub fn id(object: Obj<'_>) -> u64 {
    // SAFETY: the filler is inside the object, and is written only as it is made.
    let (filler, id) = (unsafe { &*filler(object) }, header(object).id);
    assert!(filler.first().into_iter().chain(filler.last()).all(|&word| word == id), "object {id} is damaged");
    id
}

/// What to allocate.
#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub id: u64,
    pub slots: usize,
    pub filler: usize,
    pub strength: Option<Strength>,
    pub class: Option<Immovable>,
}

/// A small object with two slots.
pub fn node(id: u64) -> Spec {
    Spec { id, slots: 2, filler: 8, ..Spec::default() }
}

impl Spec {
    pub fn with_filler(self, filler: usize) -> Self {
        Self { filler, ..self }
    }

    fn size(self) -> usize {
        HEADER + 8 * self.slots + self.filler
    }

    fn write(self, object: Obj<'_>) {
        let Self { id, strength, class, .. } = self;
        let (size, slots, counter, is_enqueued) = (self.size(), self.slots as u32, 0.into(), false.into());
        // SAFETY: the object is fresh, and has `size` bytes.
        unsafe {
            let words = std::slice::from_raw_parts(object.as_ptr().cast::<u64>(), size / 8);
            assert_eq!(words.iter().fold(0, |all, word| all | word), 0, "fresh memory is zero");
            object.as_ptr().cast::<Header>().write(Header { id, counter, size, slots, strength, is_enqueued, class });
            (*filler(object)).fill(id);
        }
    }
}

#[derive(Default)]
struct Breakpoint {
    pattern: Option<&'static str>,
    is_held: bool,
}

#[derive(Default)]
pub struct Toy {
    heap: OnceLock<&'static Heap>,
    on_shape: OnceLock<Box<dyn Fn(u64) + Send + Sync>>,
    breakpoint: Mutex<Breakpoint>,
    moved: Condvar,
    /// The lines tagged `gc` and `safepoint`.
    pub lines: Mutex<Vec<String>>,
    pub enqueued: Mutex<Vec<(u64, Global)>>,
    pub permanent: Mutex<Vec<Immovable>>,
    /// Classes with their ids, and the ids of those that were unloaded.
    pub classes: Mutex<Vec<(u64, Immovable)>>,
    pub unloaded: Mutex<Vec<u64>>,
}

/// A heap in which a missed barrier faults, and a test's few objects start no cycle. The heap verifier is off, since it
/// would heal the stale slots that the tests are about.
pub fn checked(max_size: usize) -> Config {
    Config { initial_size: max_size, verify_views: true, ..Config::new(max_size) }
}

impl Toy {
    pub fn start(config: Config) -> &'static Self {
        let toy = &*Box::leak(Box::<Self>::default());
        toy.heap.get_or_init(|| Heap::new(config, toy).unwrap());
        toy
    }

    pub fn heap(&self) -> &'static Heap {
        self.heap.wait()
    }

    pub fn attach(&'static self) -> Box<Thread> {
        let (mutator, roots) = (Mutator::new(self.heap()), [const { Slot::null() }; ROOTS]);
        let mut thread = Box::new(Thread { mutator, roots, frame_class: Cell::new(None), toy: self });
        // SAFETY: it stays in its box, and detaches when dropped.
        unsafe { thread.mutator.attach() };
        thread
    }

    /// From now on, shows `observer` the id of each object whose shape the collector asks for.
    pub fn on_shape(&self, observer: impl Fn(u64) + Send + Sync + 'static) {
        self.on_shape.get_or_init(|| Box::new(observer));
    }

    /// Lets the collector go on, and holds it at the next line with `pattern`.
    pub fn hold_at(&self, pattern: Option<&'static str>) {
        *self.breakpoint.lock() = Breakpoint { pattern, is_held: false };
        self.moved.notify_all();
    }

    pub fn is_held(&self) -> bool {
        self.breakpoint.lock().is_held
    }

    pub fn await_hold(&self) {
        let mut breakpoint = self.breakpoint.lock();
        let waited = self.moved.wait_while_for(&mut breakpoint, |breakpoint| !breakpoint.is_held, TIMEOUT);
        assert!(!waited.timed_out(), "the collector never came to {:?}", breakpoint.pattern);
    }

    pub fn enqueued_ids(&self) -> Vec<u64> {
        self.enqueued.lock().iter().map(|(id, _)| *id).collect()
    }

    pub fn count_lines(&self, pattern: &str) -> usize {
        self.lines.lock().iter().filter(|line| line.contains(pattern)).count()
    }
}

/// # Safety
/// `mutator` belongs to a [`Thread`] that is attached during `'a`.
unsafe fn roots<'a>(mutator: *const Mutator) -> &'a [Slot; ROOTS] {
    // SAFETY: the caller's.
    unsafe { &(*mutator.cast::<Thread>()).roots }
}

impl Binding for Toy {
    fn shape(&self, object: Obj<'_>) -> Shape<'_> {
        let Header { size, slots, strength, ref is_enqueued, class, .. } = *header(object);
        self.on_shape.get().inspect(|observer| observer(header(object).id));
        let strength = strength.filter(|_| !is_enqueued.load(Relaxed));
        let weak = strength.map(|strength| Weak { strength, offset: HEADER as u32 });
        // Slot zero is listed on its own, so that both ways to name slots are used.
        let offsets: &[u32] = if weak.is_none() && slots > 0 { &[HEADER as u32] } else { &[] };
        Shape { size, offsets, range: HEADER + 8..HEADER + 8 * slots as usize, weak, class }
    }

    fn heal_top(&self, mutator: &Mutator) {
        // SAFETY: only threads attach.
        let thread = unsafe { &*std::ptr::from_ref(mutator).cast::<Thread>() };
        thread.roots[..WATERMARK].iter().for_each(|root| mutator.heal(root));
        thread.frame_class.get().inspect(|&class| mutator.mark_immovable(class));
    }

    fn heal_rest(&self, thread: *const Mutator, healer: &Access) {
        // SAFETY: only threads attach.
        let roots = unsafe { roots(thread) };
        roots[WATERMARK..].iter().for_each(|root| healer.heal(root));
    }

    fn visit_stack(&self, thread: &Mutator, visit: &mut dyn FnMut(Obj<'_>)) {
        // SAFETY: only threads attach, and the whole stack is healed.
        unsafe { roots(thread).iter().filter_map(|root| Obj::from_bits(root.bits())).for_each(visit) }
    }

    fn visit_permanent(&self, visit: &mut dyn FnMut(Immovable)) {
        self.permanent.lock().iter().copied().for_each(visit);
    }

    fn enqueue(&self, references: &[Obj<'_>], access: &Access) {
        for &reference in references {
            assert!(!header(reference).is_enqueued.swap(true, Relaxed), "a reference is enqueued once");
            self.enqueued.lock().push((id(reference), Global::new(access, Some(reference))));
        }
    }

    fn unlink_dead(&self) {
        let mut classes = self.classes.lock();
        self.unloaded
            .lock()
            .extend(classes.extract_if(.., |(_, class)| !self.heap().is_live(*class)).map(|(id, _)| id));
    }

    fn log_enabled(&self, tags: &'static str, _: Level) -> bool {
        matches!(tags, "gc" | "gc,phases" | "safepoint")
    }

    fn log(&self, tags: &'static str, _: Level, line: fmt::Arguments<'_>) {
        let line = line.to_string();
        if tags != "gc,phases" {
            self.lines.lock().push(line.clone());
        }
        let mut breakpoint = self.breakpoint.lock();
        if breakpoint.pattern.take_if(|pattern| line.contains(*pattern)).is_some() {
            breakpoint.is_held = true;
            self.moved.notify_all();
            self.moved.wait_while(&mut breakpoint, |breakpoint| breakpoint.is_held);
        }
    }
}

#[repr(C)]
pub struct Thread {
    mutator: Mutator,
    roots: [Slot; ROOTS],
    /// The class of the method that it is in.
    pub frame_class: Cell<Option<Immovable>>,
    pub toy: &'static Toy,
}

impl Deref for Thread {
    type Target = Mutator;

    fn deref(&self) -> &Mutator {
        &self.mutator
    }
}

impl DerefMut for Thread {
    fn deref_mut(&mut self) -> &mut Mutator {
        &mut self.mutator
    }
}

/// Objects. A `usize` named for an object is the number of a root.
impl Thread {
    pub fn root(&self, root: usize) -> Option<Obj<'_>> {
        // SAFETY: `heal_top` keeps the roots above the watermark good.
        if root < WATERMARK { unsafe { Obj::from_bits(self.roots[root].bits()) } } else { self.load(&self.roots[root]) }
    }

    pub fn get(&self, root: usize) -> Obj<'_> {
        self.root(root).expect("the root is not null")
    }

    pub fn set(&self, root: usize, value: Option<Obj<'_>>) {
        self.roots[root].set_root(value);
    }

    pub fn forget(&self, roots: impl IntoIterator<Item = usize>) {
        roots.into_iter().for_each(|root| self.set(root, None));
    }

    pub fn try_make(&mut self, root: usize, spec: Spec) -> Result<(), OutOfMemory> {
        let object = self.mutator.allocate(spec.size(), |object| spec.write(object))?;
        self.roots[root].set_root(Some(object));
        Ok(())
    }

    pub fn make(&mut self, root: usize, spec: Spec) {
        self.try_make(root, spec).unwrap();
    }

    pub fn try_make_immovable(&mut self, root: usize, spec: Spec) -> Result<Immovable, OutOfMemory> {
        let object = self.mutator.allocate_immovable(spec.size(), |object| spec.write(object))?;
        self.set(root, Some(self.immovable(object)));
        Ok(object)
    }

    /// Stores `target` in a slot of `holder`, and forgets it.
    pub fn hand_over(&self, holder: usize, index: usize, target: usize) {
        self.store(slot(self.get(holder), index), self.root(target));
        self.set(target, None);
    }

    /// Makes an object that only a slot of `holder` refers to, and watches it.
    pub fn make_child(&mut self, holder: usize, index: usize, spec: Spec) -> WeakGlobal {
        self.make(ROOTS - 1, spec);
        let watch = self.watch(ROOTS - 1);
        self.hand_over(holder, index, ROOTS - 1);
        watch
    }

    /// Puts a new object at the head of the list in `root`, which runs through slot zero.
    pub fn push(&mut self, root: usize, spec: Spec) -> Result<(), OutOfMemory> {
        self.try_make(ROOTS - 1, spec)?;
        self.hand_over(ROOTS - 1, 0, root);
        self.set(root, self.root(ROOTS - 1));
        self.set(ROOTS - 1, None);
        Ok(())
    }

    /// The list in `root`.
    pub fn list(&self, root: usize) -> impl Iterator<Item = Obj<'_>> {
        std::iter::successors(self.root(root), |&object| self.load(slot(object, 0)))
    }

    pub fn list_ids(&self, root: usize) -> Vec<u64> {
        self.list(root).map(id).collect()
    }

    pub fn child(&self, holder: usize, index: usize) -> Option<Obj<'_>> {
        self.load(slot(self.get(holder), index))
    }

    pub fn watch(&self, root: usize) -> WeakGlobal {
        WeakGlobal::new(self, self.root(root))
    }

    pub fn address(&self, root: usize) -> *mut u8 {
        self.permanent_address(self.get(root))
    }

    /// Overwrites whatever memory was freed last.
    pub fn churn(&mut self) {
        (0..6 * 1024).for_each(|_| self.make(ROOTS - 1, node(u64::MAX).with_filler(1024)));
        self.set(ROOTS - 1, None);
    }
}

/// Driving the collector. It stays held at the given line until the next of these calls.
impl Thread {
    pub fn run_to(&mut self, pattern: &'static str) {
        self.run_after(pattern, |_| {});
    }

    pub fn young_to(&mut self, pattern: &'static str) {
        self.run_after(pattern, |heap| heap.request_young_cycle(TEST));
    }

    pub fn major_to(&mut self, pattern: &'static str) {
        self.run_after(pattern, |heap| heap.request_old_cycle(TEST));
    }

    fn run_after(&mut self, pattern: &'static str, request: impl FnOnce(&Heap)) {
        let toy = self.toy;
        // The collector must find the request when it is let go, and the pattern when it starts.
        toy.breakpoint.lock().pattern = Some(pattern);
        let was_held = toy.breakpoint.lock().is_held;
        request(toy.heap());
        if was_held {
            toy.hold_at(Some(pattern));
        }
        self.blocked(|| toy.await_hold());
    }

    pub fn young(&mut self) {
        self.young_to(MINOR_END);
    }

    pub fn major(&mut self) {
        self.major_to(MAJOR_END);
    }

    pub fn full(&mut self) {
        self.toy.hold_at(None);
        self.toy.heap().collect(Some(self), Cause::SYSTEM_GC);
    }
}

pub const MINOR_END: &str = "Minor Collection (Test) ";
pub const MAJOR_END: &str = "Major Collection (Test) ";

/// A thread of a new heap in which objects are promoted after `max_tenuring_threshold` young cycles.
pub fn thread_with_tenuring(max_tenuring_threshold: u8) -> Box<Thread> {
    Toy::start(Config { max_tenuring_threshold, ..checked(256 * MB) }).attach()
}

/// A thread whose root 0 holds old object 1, alone on its page.
pub fn thread_with_old_holder(max_tenuring_threshold: u8) -> Box<Thread> {
    let mut thread = thread_with_tenuring(max_tenuring_threshold);
    thread.make(0, node(1));
    thread.full();
    assert!(!thread.is_young(thread.get(0)));
    thread
}
