// Threads, a caught panic, a refused allocation and a child process.
use std::collections::BTreeMap;
use std::{panic, process, thread};

fn churn() -> usize {
    let map: BTreeMap<_, _> = (0..50_000).map(|key| (key, format!("{key:0100}"))).collect();
    map.values().map(String::len).sum()
}

fn main() {
    let workers: Vec<_> = (0..4).map(|_| thread::spawn(churn)).collect();
    let total: usize = workers.into_iter().map(|worker| worker.join().unwrap()).sum();
    panic::set_hook(Box::new(|_| {}));
    let caught = panic::catch_unwind(|| panic!()).is_err();
    let refused = Vec::<u8>::new().try_reserve(1 << 60).is_err();
    let child = process::Command::new("echo").arg("child").output().unwrap();
    println!("{total} {caught} {refused} {child:?}");
    process::exit(3);
}
