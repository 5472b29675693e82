// Spends its time in outer > middle > inner. Usage: chain CPU_SECONDS
extern "C" {
    fn clock() -> i64;
}

#[inline(never)]
fn inner(state: u64) -> u64 {
    (0..1_000_000).fold(state, |state, _| state.wrapping_mul(31).wrapping_add(state >> 7))
}

#[inline(never)]
fn middle(state: u64) -> u64 {
    inner(state) | 1
}

#[inline(never)]
fn outer(state: u64) -> u64 {
    middle(state) | 2
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut state = 1;
    while (unsafe { clock() } as f64) < seconds * 1e6 {
        state = outer(state);
    }
    println!("{}", state);
}
